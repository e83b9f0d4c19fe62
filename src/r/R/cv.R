# Cross-validation.

cv.lassogrid <- function(x, y, weights = NULL, offset = NULL, lambda = NULL,
                         type.measure = c("default", "mse", "deviance", "class", "auc", "mae", "C"),
                         nfolds = 10, foldid = NULL, alignment = c("lambda", "fraction"),
                         grouped = TRUE, keep = FALSE, parallel = TRUE, ...) {
  match_arguments <- as.function(c(formals(lassogrid), quote(environment())))
  given <- match_arguments(x, y, weights = weights, offset = offset, lambda = lambda, ...)
  problem <- read_problem(given)
  if (!as_flag(parallel, "parallel") && problem$options$threads == 0) problem$options$threads <- 1
  measure <- read_measure(type.measure, problem$family)
  if (as_choice(alignment, "alignment", c("lambda", "fraction")) != "lambda") {
    refuse("alignment = \"fraction\" is not supported: every fold is solved at the same lambda")
  }
  if (is.function(given$exclude)) refuse("exclude cannot be a function in cross-validation")
  folds <- read_folds(foldid, nfolds, problem, names(measure))
  if (is.null(foldid)) foldid <- folds
  if (!as_flag(grouped, "grouped") && (anyDuplicated(folds) || problem$family == "cox")) {
    refuse("grouped = FALSE is supported only for leave-one-out, and not for family \"cox\"")
  }

  # Where y's spread is part of the penalty, each fold has a penalty of its own.
  apart <- problem$scales_ridge || problem$scales_y
  # Cox's rule often ends a tall x's grid halfway, which is worth a path to learn before the folds.
  later <- problem$family == "cox" && is.null(lambda) && nrow(problem$x) > ncol(problem$x)
  resampling <- list(fold_labels = folds, measure = measure_codes[[names(measure)]])
  path <- solve_whole(problem, if (!apart && !later) resampling)
  call <- match.call()
  fit <- new_fit(problem, path, path_call(call))
  links <- if (as_flag(keep, "keep") || apart) held_out_links(problem, fit$lambda, folds)
  if (later) path <- solve_path(problem, fit$lambda, resampling)
  curve <- if (apart) gaussian_curve(problem, links, folds, names(measure)) else path
  if (isTRUE(path$unconverged > 0)) warn_of_folds(problem, path, foldid)
  result <- new_validation(fit, curve, measure, call)
  if (keep) result[c("fit.preval", "foldid")] <- list(links, foldid)
  result
}

# As in lassogrid_measure.
measure_codes <- c(deviance = 0, mse = 1, mae = 2, class = 3, auc = 4, C = 5)

# Its label, named by the measure.
read_measure <- function(measure, family) {
  errors <- c(mse = "Mean-Squared Error", mae = "Mean Absolute Error")
  classes <- c(errors, class = "Misclassification Error")
  labels <- switch(family,
    binomial = c(deviance = "Binomial Deviance", classes, auc = "AUC"),
    multinomial = c(deviance = "Multinomial Deviance", classes),
    poisson = c(deviance = "Poisson Deviance", errors),
    cox = c(deviance = "Partial Likelihood Deviance", C = "C-index"),
    c(errors, deviance = "Mean-Squared Error")
  )
  measure <- as_choice(measure, "type.measure", eval(formals(cv.lassogrid)$type.measure))
  if (measure == "default") return(labels[1])
  if (!measure %in% names(labels)) {
    refuse("type.measure \"", measure, "\" is not for family \"", family, "\", which has ",
           toString(dQuote(names(labels), FALSE)))
  }
  labels[measure]
}

# The library counts the fits that missed its tolerance, which a small thresh puts below any that matters.
warn_of_folds <- function(problem, path, foldid) {
  labels <- sort(unique(foldid))
  probe <- list(lambdas = if (any(path$lambda == 0)) 0 else 1e100)
  separated <- Find(function(label) call_library(without_rows(problem, foldid == label), probe)$separated, labels)
  if (is.null(separated) && problem$options$tol < default_tolerance) return()
  warning(signif(100 * path$unconverged / (path$planned * length(labels)), 2),
          "% of the fits in the folds did not converge",
          if (is.null(separated)) "; try a larger maxit, or end the grid at a larger lambda"
          else paste0(". Without fold ", separated, ", unpenalised ", separation), call. = FALSE)
}

# The call of lassogrid() that gives the same path.
path_call <- function(call) {
  call[[1]] <- quote(lassogrid::lassogrid)
  call[!names(call) %in% setdiff(names(formals(cv.lassogrid)), names(formals(lassogrid)))]
}

# Each row's linear predictor from the fit without its fold, shaped as predict() shapes it.
held_out_links <- function(problem, lambda, folds) {
  links <- matrix(0, length(folds), max(1, length(problem$outputs)) * length(lambda))
  for (fold in unique(folds)) {
    held <- folds == fold
    path <- solve_path(without_rows(problem, held), lambda)
    warn_of_gaps(path$gap, path$separated, " in one of the folds")
    links[held, ] <- linear_predictor(problem$x[held, , drop = FALSE], path$coefficients, path$intercept)
  }
  if (!is.null(problem$offset)) links <- links + c(problem$offset)
  shape_links(links, rownames(problem$x), problem$outputs, paste0("s", seq_along(lambda) - 1))
}

gaussian_curve <- function(problem, links, folds, measure) {
  residuals <- links - c(problem$y) - (if (is.null(problem$offset)) 0 else c(problem$offset))
  errors <- if (measure == "mae") abs(residuals) else residuals^2
  if (!is.matrix(errors)) errors <- colSums(aperm(errors, c(2, 1, 3)))
  weights <- row_weights(problem)
  mass <- c(rowsum(weights, folds))
  if (any(mass == 0)) refuse("the rows with foldid ", sort(unique(folds))[mass == 0][1], " all have weight 0")
  by_fold <- rowsum(errors * weights, folds) / mass
  share <- mass / sum(mass)
  mean <- colSums(share * by_fold)
  list(mean = mean, se = sqrt(colSums(share * sweep(by_fold, 2, mean)^2) / (length(mass) - 1)))
}

new_validation <- function(fit, curve, measure, call) {
  cvm <- unname(curve$mean[seq_along(fit$lambda)])
  cvsd <- unname(curve$se[seq_along(fit$lambda)])
  loss <- if (names(measure) %in% c("auc", "C")) -cvm else cvm
  best <- which.min(loss)
  index <- c(min = best, "1se" = which(loss <= loss[best] + cvsd[best])[1])
  nzero <- if (fit$family == "multinomial") ceiling(apply(fit$dfmat, 2, stats::median)) else fit$df
  names(nzero) <- paste0("s", seq_along(nzero) - 1)
  structure(class = "cv.lassogrid", list(
    lambda = fit$lambda, cvm = cvm, cvsd = cvsd, cvup = cvm + cvsd, cvlo = cvm - cvsd, nzero = nzero,
    call = call, name = measure, glmnet.fit = fit, lambda.min = fit$lambda[index[1]],
    lambda.1se = fit$lambda[index[2]], index = cbind(Lambda = index)
  ))
}
