# What the R tests share. Each file of tests ends with finish().

failures <- 0
checks <- 0

report <- function(passed, what, ...) {
  checks <<- checks + 1
  if (!isTRUE(passed)) {
    failures <<- failures + 1
    cat("FAILED:", what, ..., "\n")
  }
}

flatten <- function(value) if (is.list(value)) unlist(lapply(value, flatten)) else as.vector(value)
shape <- function(value) if (is.list(value)) lapply(unname(value), shape) else c(NROW(value), length(value))

# Numbers may differ by `within` times the largest expected.
expect_same <- function(found, expected, what, within = 0) {
  if (!length(expected) || !identical(as.double(unlist(shape(found))), as.double(unlist(shape(expected))))) {
    return(report(FALSE, what, "has shape", unlist(shape(found)), "and not", unlist(shape(expected))))
  }
  found <- unname(flatten(found))
  expected <- unname(flatten(expected))
  if (!is.numeric(expected)) return(report(identical(found, expected), what))
  distance <- max(abs(found - expected)) / max(abs(expected), 1e-300)
  report(distance <= within, what, "is off by", signif(distance, 2))
}

expect_condition <- function(code, words, kind = "error") {
  caught <- tryCatch({ code; simpleCondition("nothing") }, error = identity, warning = identity)
  report(inherits(caught, kind) && grepl(words, conditionMessage(caught), fixed = TRUE),
         paste("expected the", kind, words), "but got:", conditionMessage(caught))
}

finish <- function() {
  cat(checks - failures, "of", checks, "checks passed\n")
  quit(status = as.integer(failures > 0))
}

# x, and a y for each family.
simulate <- function(rows, columns) {
  x <- matrix(rnorm(rows * columns) * rbinom(rows * columns, 1, 0.7), rows)
  eta <- drop(x[, 1:3] %*% c(1, -1, 0.5))
  list(x = sweep(x + 0.2 * x[, 1], 2, runif(columns, 0.5, 3), "*"), y = list(
    gaussian = 5 + 3 * (eta + rnorm(rows)),
    binomial = factor(rbinom(rows, 1, plogis(eta)), labels = c("well", "ill")),
    poisson = rpois(rows, exp(eta / 2)),
    multinomial = cut(rank(eta + 1.5 * rnorm(rows)), 3, labels = c("low", "middle", "high")),
    cox = survival::Surv(rexp(rows, exp(eta)), rbinom(rows, 1, 0.7)),
    mgaussian = cbind(a = eta + rnorm(rows), b = 4 * (x[, 2] + rnorm(rows)))
  ))
}
