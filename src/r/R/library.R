# Calls of the C library.

# `changes` replace the problem's options.
call_library <- function(problem, changes) {
  options <- problem$options
  options[names(changes)] <- changes
  result <- .Call(C_solve, problem$x, problem$y, options)
  if (is.null(result$device)) refuse(in_r_terms(result$message))
  if (nzchar(result$message)) warning(result$message, call. = FALSE)
  result
}

# The library counts from 0, and has its own names for the arguments.
in_r_terms <- function(message) {
  places <- gregexpr("(?<=\\brow |\\bcolumn |\\[)[0-9]+", message, perl = TRUE)
  regmatches(message, places) <- lapply(regmatches(message, places), function(numbers) {
    sprintf("%.0f", as.double(numbers) + 1)
  })
  names <- c(X = "x", lambdas = "lambda", "event(?= is)" = "status", NaN. = "NA or NaN ",
             max_nonzeros = "the limit from pmax", "fold label" = "foldid")
  for (name in names(names)) message <- gsub(paste0("\\b", name, "\\b"), names[[name]], message, perl = TRUE)
  message
}

row_weights <- function(problem) {
  if (is.null(problem$options$weights)) rep(1, nrow(problem$x)) else problem$options$weights
}

total_weight <- function(problem) sum(row_weights(problem))

# Of the intercept and the offset alone.
solve_null <- function(problem, changes = list()) {
  problem$x <- matrix(0, nrow(problem$x))
  call_library(problem, c(changes, list(lambdas = 1, penalty_factor = NULL, lower = NULL, upper = NULL,
                                        device = "cpu")))
}

null_deviance <- function(problem) 2 * total_weight(problem) * solve_null(problem)$objective

# The lasso's first lambda. As in glmnet, the limits of the penalised columns play no part.
lambda_max <- function(problem) {
  free <- problem$options$penalty_factor == 0
  lift <- function(limits, none) if (!is.null(limits) && any(free)) replace(limits, !free, none)
  changes <- list(lambdas = 1e100, device = "cpu", lower = lift(problem$options$lower, -Inf),
                  upper = lift(problem$options$upper, Inf))
  start <- call_library(problem, changes)
  if (start$separated && start$lambda_max == 0) {
    refuse("unpenalised ", separation, "; give them a penalty.factor above 0")
  }
  start$lambda_max
}

automatic_grid <- function(problem) {
  first <- lambda_max(problem) / max(problem$alpha, 1e-3)
  if (first == 0) refuse("no penalised column of x can improve the fit, so there is no grid; give lambda")
  first * max(problem$grid$ratio, problem$control$eps)^seq(0, 1, length.out = problem$grid$count)
}

# What each column of y is divided by.
response_scales <- function(problem) {
  if (!problem$scales_y) return(1)
  deviances <- apply(problem$y, 2, function(y) null_deviance(replace(problem, "y", list(y))))
  ifelse(deviances > 0, sqrt(deviances / total_weight(problem)), 1)
}

# The library's result on glmnet's scales, with `lambda`, `nulldev` and `coefficients`, which has a
# column for each lambda and output. Without a `lambda`, it lays the grid.
solve_path <- function(problem, lambda, changes = list()) {
  scales <- response_scales(problem)
  nulldev <- null_deviance(problem)
  if (problem$scales_y) problem$y <- sweep(problem$y, 2, scales, "/")
  if (is_gaussian(problem$family) && nulldev == 0) refuse("y is constant, so there is nothing to fit")
  if (is.null(lambda)) lambda <- automatic_grid(problem)
  spread <- if (problem$scales_ridge) sqrt(nulldev / total_weight(problem)) else 1
  stretch <- problem$alpha + (1 - problem$alpha) / spread
  if (problem$control$trace.it) {
    bar <- utils::txtProgressBar(style = 3)
    on.exit(close(bar))
    changes$progress <- function(share) utils::setTxtProgressBar(bar, share)
  }
  path <- call_library(problem, c(changes, list(lambdas = lambda * stretch,
                                                l1_ratio = problem$alpha / stretch)))
  if (problem$control$trace.it) changes$progress(1)
  if (problem$scales_y) {
    path$intercept <- path$intercept * scales
    path$value <- path$value * rep(rep_len(scales, length(path$intercept)), diff(path$start))
  }
  path$coefficients <- methods::new("dgCMatrix", i = path$feature, p = path$start, x = path$value,
                                    Dim = c(ncol(problem$x), length(path$intercept)))
  c(path, list(lambda = lambda[seq_along(path$gap)], planned = length(lambda), nulldev = nulldev))
}
