# The path: where it ends, and the object that holds it.

lassogrid <- function(x, y,
                      family = c("gaussian", "binomial", "poisson", "multinomial", "cox", "mgaussian"),
                      weights = NULL, offset = NULL, alpha = 1, nlambda = 100,
                      lambda.min.ratio = NULL, lambda = NULL, standardize = TRUE, intercept = TRUE,
                      thresh = 1e-7, dfmax = NULL, pmax = NULL, exclude = NULL,
                      penalty.factor = NULL, lower.limits = -Inf, upper.limits = Inf, maxit = 1e5,
                      standardize.response = FALSE,
                      type.multinomial = c("ungrouped", "grouped"), relax = FALSE, trace.it = 0,
                      cox.ties = c("breslow", "efron"), control = list(),
                      device = getOption("lassogrid.device", "auto"),
                      threads = getOption("lassogrid.threads", 0), ...) {
  problem <- read_problem(environment())
  new_fit(problem, solve_whole(problem), match.call())
}

# The path on all the rows. The library's limit counts each output's coefficients.
solve_whole <- function(problem, changes = list()) {
  if (problem$control$pmax < ncol(problem$x)) {
    changes$max_nonzeros <- problem$control$pmax * max(1, length(problem$outputs))
  }
  solve_path(problem, problem$grid$lambda, changes)
}

# By lambda: the features in the model for any output, and those that have been so far.
count_features <- function(path) {
  count <- length(path$lambda)
  outputs <- length(path$intercept) / count
  sizes <- diff(path$start[seq(1, by = outputs, length.out = count + 1)])
  at <- rep.int(seq_len(count), sizes)
  list(ever = cumsum(tabulate(at[!duplicated(path$feature)], count)),
       now = if (outputs == 1) sizes else tabulate(at[!duplicated(path$feature * as.double(count) + at)], count))
}

# By lambda: whether the fit has stopped improving, by glmnet's rule for the family.
has_levelled <- function(explained, family, control) {
  gain <- function(steps) explained - c(rep(-Inf, steps), explained)[seq_along(explained)]
  span <- max(control$mnlam - 1, 1)
  is_flat <- switch(family,
    gaussian = gain(1) < control$fdev * explained,
    mgaussian = gain(1) < control$fdev * (1 - explained),
    poisson = gain(span) < 10 * control$fdev * explained,
    cox = gain(span) < 100 * control$fdev * explained,
    gain(1) < control$fdev
  )
  (is_flat & control$fdev > 0) | explained > control$devmax * (if (family == "cox") 0.99 / 0.999 else 1)
}

# How many lambda to keep. Only pmax cuts a grid that the user gave.
path_length <- function(problem, path, features) {
  control <- problem$control
  ends <- has_levelled(path$r2, problem$family, control) | features$now > control$dfmax
  ends <- ends & seq_along(ends) >= control$mnlam & is.null(problem$grid$lambda)
  wanted <- min(which(ends), path$planned)
  allowed <- sum(features$ever <= control$pmax)
  if (allowed == 0) refuse("the first lambda already has more features than pmax = ", control$pmax)
  if (allowed < wanted) {
    warning("the path stops after ", allowed, " lambda, because the next has more features than pmax = ",
            control$pmax, call. = FALSE)
  }
  min(wanted, allowed)
}

separation <- "columns separate the rows, so their coefficients have no finite optimum"

warn_of_gaps <- function(gap, is_separated, where = NULL) {
  loose <- gap > default_tolerance
  if (any(loose)) {
    warning(sum(loose), " of ", length(gap), " lambda did not converge", where, "; the largest gap is ",
            signif(max(gap), 2), if (is_separated) paste(". Unpenalised", separation), call. = FALSE)
  }
}

default_names <- function(count) paste0("V", seq_len(count))

# a0 and beta, at the first `count` lambda.
coefficient_fields <- function(problem, path, count) {
  steps <- paste0("s", seq_len(count) - 1)
  features <- colnames(problem$x)
  if (is.null(features)) features <- default_names(ncol(problem$x))
  outputs <- max(1, length(problem$outputs))
  beta <- lapply(seq_len(outputs), function(output) {
    part <- path$coefficients[, seq(output, by = outputs, length.out = count), drop = FALSE]
    part@Dimnames <- list(features, steps)
    part
  })
  a0 <- matrix(path$intercept[seq_len(outputs * count)], outputs, dimnames = list(problem$outputs, steps))
  if (is.null(problem$outputs)) {
    return(list(a0 = if (problem$family != "cox") stats::setNames(c(a0), steps), beta = beta[[1]]))
  }
  dfmat <- do.call(rbind, lapply(beta, function(part) diff(part@p)))
  dimnames(dfmat) <- dimnames(a0)
  list(a0 = a0, beta = stats::setNames(beta, problem$outputs), dfmat = dfmat)
}

new_fit <- function(problem, path, call) {
  features <- count_features(path)
  kept <- seq_len(path_length(problem, path, features))
  warn_of_gaps(path$gap[kept], path$separated)
  fit <- c(coefficient_fields(problem, path, length(kept)), list(
    df = features$now[kept], dim = c(ncol(problem$x), length(kept)), lambda = path$lambda[kept],
    dev.ratio = path$r2[kept], nulldev = path$nulldev, npasses = sum(path$iterations[kept]),
    jerr = 0L, offset = !is.null(problem$offset), call = call, nobs = nrow(problem$x),
    family = problem$family, gap = path$gap[kept], device = path$device
  ))
  fit$classnames <- problem$classes
  if (problem$family == "multinomial") fit$grouped <- problem$options$joint
  structure(fit, class = "lassogrid")
}

deviance.lassogrid <- function(object, ...) (1 - object$dev.ratio) * object$nulldev
