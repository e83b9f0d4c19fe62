# print and plot.

print_call <- function(call) cat("\nCall: ", paste(deparse(call), collapse = "\n"), "\n\n")

print.lassogrid <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  print_call(x$call)
  table <- data.frame(Df = x$df, "%Dev" = round(100 * x$dev.ratio, 2) + 0, Lambda = signif(x$lambda, digits),
                      Gap = signif(x$gap, 1), check.names = FALSE)
  print(table, ...)
  invisible(table)
}

print.cv.lassogrid <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  print_call(x$call)
  cat("Measure:", x$name, "\n\n")
  at <- c(x$index)
  table <- data.frame(Lambda = x$lambda[at], Index = at, Measure = x$cvm[at], SE = x$cvsd[at],
                      Nonzero = x$nzero[at], row.names = rownames(x$index))
  print(table, digits = digits, ...)
  invisible(table)
}

log_lambda <- function(lambda, sign) {
  if (!any(lambda > 0)) refuse("lambda is 0, which has no logarithm to plot")
  list(at = ifelse(lambda > 0, sign * log(lambda), NA),
       label = if (sign < 0) expression(-log(lambda)) else expression(log(lambda)))
}

# The user's graphical parameters replace the defaults.
draw <- function(plotter, defaults, ...) {
  given <- list(...)
  do.call(plotter, c(defaults[!names(defaults) %in% names(given)], given), quote = TRUE)
}

# The number of features, along the top.
draw_counts <- function(at, counts) {
  ticks <- graphics::axTicks(1)
  nearest <- vapply(ticks, function(tick) which.min(abs(at - tick)), 1L)
  graphics::axis(3, ticks, counts[nearest], tick = FALSE, line = -0.5)
}

draw_paths <- function(beta, axis, counts, title, label, ...) {
  shown <- sort(unique(beta@i)) + 1
  paths <- if (length(shown)) t(as.matrix(beta[shown, , drop = FALSE])) else numeric(ncol(beta))
  draw(graphics::matplot, list(x = axis$at, y = paths, type = if (ncol(beta) > 1) "l" else "p", lty = 1,
                               xlab = axis$label, ylab = title), ...)
  draw_counts(axis$at, counts)
  if (label && length(shown)) {
    last <- max(which(!is.na(axis$at)))
    graphics::text(axis$at[last], paths[last, ], shown, cex = 0.6, offset = 0.2,
                   pos = if (axis$at[last] < axis$at[1]) 2 else 4)
  }
}

plot.lassogrid <- function(x, xvar = c("lambda", "norm", "dev"), label = FALSE, sign.lambda = -1,
                           type.coef = c("coef", "2norm"), ...) {
  betas <- if (is.list(x$beta)) x$beta else list(x$beta)
  axis <- switch(as_choice(xvar, "xvar", c("lambda", "norm", "dev")),
    lambda = log_lambda(x$lambda, sign.lambda),
    norm = list(at = Reduce(`+`, lapply(betas, function(beta) colSums(abs(beta)))), label = "L1 norm"),
    dev = list(at = x$dev.ratio, label = "Share of the deviance explained")
  )
  if (as_choice(type.coef, "type.coef", c("coef", "2norm")) == "2norm") {
    norms <- sqrt(Reduce(`+`, lapply(betas, function(beta) beta^2)))
    draw_paths(norms, axis, x$df, "Norm of the coefficients", label, ...)
  } else {
    titles <- if (is.list(x$beta)) paste("Coefficients for", names(betas)) else "Coefficients"
    for (k in seq_along(betas)) draw_paths(betas[[k]], axis, diff(betas[[k]]@p), titles[k], label, ...)
  }
  invisible(x)
}

plot.cv.lassogrid <- function(x, sign.lambda = -1, ...) {
  axis <- log_lambda(x$lambda, sign.lambda)
  draw(graphics::plot.default, list(x = axis$at, y = x$cvm, type = "n", ylim = range(x$cvlo, x$cvup),
                                    xlab = axis$label, ylab = x$name), ...)
  graphics::segments(axis$at, x$cvlo, y1 = x$cvup, col = "grey60")
  graphics::points(axis$at, x$cvm, pch = 20, col = "firebrick")
  graphics::abline(v = axis$at[x$index], lty = 3)
  draw_counts(axis$at, x$nzero)
  invisible(x)
}
