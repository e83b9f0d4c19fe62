# Coefficients and predictions, at any lambda.

predict.lassogrid <- function(object, newx, s = NULL,
                              type = c("link", "response", "coefficients", "nonzero", "class"),
                              exact = FALSE, newoffset = NULL, ...) {
  type <- as_choice(type, "type", eval(formals(predict.lassogrid)$type))
  if (is.character(s)) refuse("s = \"", s[1], "\" needs a result of cv.lassogrid")
  if (!is.null(s)) {
    if (!length(s)) refuse("s is empty")
    labels <- if (is.null(names(s))) paste0("s=", format(c(s), trim = TRUE)) else names(s)
    s <- stats::setNames(as_nonnegative(s, "s"), labels)
  }
  refuse_others(list(...), if (as_flag(exact, "exact")) data_arguments,
                meant = c(newdata = "newx", lambda = "s", offset = "newoffset"))
  if (exact && !all(s %in% object$lambda)) object <- refit(object, s, list(...), parent.frame())
  models <- models_at(object, s)
  by_output <- function(values) if (is.list(object$beta)) values else values[[1]]
  if (type == "coefficients") return(by_output(lapply(models, with_intercept)))
  if (type == "nonzero") {
    chosen <- lapply(models, function(model) nonzero_features(model$beta))
    return(if (isFALSE(object$grouped)) chosen else chosen[[1]])
  }
  if (missing(newx)) refuse("type \"", type, "\" needs newx")
  links <- predict_links(object, models, newx, newoffset)
  switch(type, link = links, response = means_of(links, object$family), class = classes_of(links, object))
}

coef.lassogrid <- function(object, s = NULL, exact = FALSE, ...) {
  arguments <- list(object, s = s, type = "coefficients", exact = exact, ...)
  do.call(predict.lassogrid, arguments, quote = TRUE, envir = parent.frame())
}

predict.cv.lassogrid <- function(object, newx, s = c("lambda.1se", "lambda.min"), ...) {
  arguments <- list(object$glmnet.fit, s = chosen_lambda(object, s), ...)
  if (!missing(newx)) arguments$newx <- newx
  do.call(predict.lassogrid, arguments, quote = TRUE, envir = parent.frame())
}

coef.cv.lassogrid <- function(object, s = c("lambda.1se", "lambda.min"), ...) {
  arguments <- list(object$glmnet.fit, s = chosen_lambda(object, s), ...)
  do.call(coef.lassogrid, arguments, quote = TRUE, envir = parent.frame())
}

chosen_lambda <- function(object, s) {
  if (!is.character(s)) return(s)
  unlist(object[as_choice(s, "s", c("lambda.1se", "lambda.min"))])
}

# A refit must be given these again, since the variables in the call may have changed.
data_arguments <- c("x", "y", "weights", "offset", "penalty.factor", "lower.limits", "upper.limits")

refit <- function(object, s, again, where) {
  call <- object$call
  lacking <- setdiff(intersect(data_arguments, names(call)), names(again))
  if (length(lacking)) refuse("exact = TRUE fits again, so it needs ", toString(lacking))
  call <- as.list(call)
  call[c(names(again), "lambda")] <- c(again, list(unique(c(unname(s), object$lambda))))
  eval(as.call(c(lassogrid, call[-1])), where)
}

# The matrix that takes values on the grid to s: linear between its points, and constant beyond them.
interpolation <- function(lambda, s) {
  s <- pmin(pmax(s, min(lambda)), max(lambda))
  above <- findInterval(-s, -lambda)
  below <- pmin(above + 1, length(lambda))
  share <- ifelse(s == lambda[above], 0, (lambda[above] - s) / (lambda[above] - lambda[below]))
  sparseMatrix(c(above, below), rep(seq_along(s), 2), x = c(1 - share, share),
               dims = c(length(lambda), length(s)), dimnames = list(NULL, names(s)))
}

# For each output, its a0 and beta.
models_at <- function(object, s) {
  betas <- if (is.list(object$beta)) object$beta else list(object$beta)
  mix <- if (!is.null(s)) interpolation(object$lambda, s)
  at_s <- function(values) if (is.null(s)) values else values %*% mix
  Map(function(beta, output) {
    list(beta = drop0(at_s(beta)), a0 = if (!is.null(object$a0)) as.vector(at_s(rbind(object$a0)[output, ])))
  }, betas, seq_along(betas))
}

with_intercept <- function(model) {
  if (is.null(model$a0)) return(model$beta)
  both <- rbind2(matrix(model$a0, 1), model$beta)
  dimnames(both) <- list(c("(Intercept)", rownames(model$beta)), colnames(model$beta))
  both
}

nonzero_features <- function(beta) {
  columns <- lapply(seq_len(ncol(beta)), function(at) {
    if (beta@p[at + 1] > beta@p[at]) beta@i[(beta@p[at] + 1):beta@p[at + 1]] + 1L
  })
  stats::setNames(columns, colnames(beta))
}

linear_predictor <- function(x, beta, a0) {
  # The BLAS is faster for many coefficients, but would spread an NA from a column that is not used.
  is_dense <- is.matrix(x) && length(beta@x) > prod(dim(beta)) / 8 && !anyNA(x)
  links <- as.matrix(x %*% (if (is_dense) as.matrix(beta) else beta))
  if (is.null(a0)) links else links + rep(a0, each = nrow(x))
}

# Rows by lambda, or rows by outputs by lambda.
shape_links <- function(links, rows, outputs, steps) {
  names <- c(list(rows), if (!is.null(outputs)) list(outputs), list(steps))
  array(links, c(NROW(links), lengths(names[-1])), names)
}

read_new_rows <- function(newx, features) {
  if (is.atomic(newx) && is.null(dim(newx)) && length(newx) == length(features)) newx <- t(newx)
  newx <- as_features(newx, "newx")
  if (ncol(newx) != length(features)) {
    refuse("newx has ", ncol(newx), " columns, but the model has ", length(features))
  }
  given <- colnames(newx)
  other <- which(given != features & nzchar(given) & nzchar(features))[1]
  is_named <- !identical(features, default_names(length(features)))
  if (!is.na(other) && (is_named || setequal(given, features))) {
    refuse("newx does not have the columns of x: column ", other, " is ", given[other], " and not ",
           features[other], ". To match them by position, give unname(newx)")
  }
  newx
}

predict_links <- function(object, models, newx, newoffset) {
  newx <- read_new_rows(newx, rownames(models[[1]]$beta))
  links <- do.call(rbind, lapply(models, function(model) linear_predictor(newx, model$beta, model$a0)))
  if (object$offset == is.null(newoffset)) {
    refuse(if (object$offset) "the model has an offset, so it needs newoffset" else
      "the model has no offset, so it takes no newoffset")
  }
  if (object$offset) links <- links + c(as_offset(newoffset, "newoffset", nrow(newx), length(models)))
  dim(links) <- c(nrow(newx), length(models) * ncol(links))
  shape_links(links, rownames(newx), names(models), colnames(models[[1]]$beta))
}

# A row for each row of newx and lambda, and a column for each class.
by_class <- function(links) matrix(aperm(links, c(1, 3, 2)), ncol = ncol(links))

means_of <- function(links, family) {
  if (family != "multinomial") {
    return(switch(family, binomial = stats::plogis(links), poisson = , cox = exp(links), links))
  }
  flat <- by_class(links)
  odds <- exp(flat - flat[cbind(seq_len(nrow(flat)), max.col(flat, "first"))])
  links[] <- aperm(array(odds / rowSums(odds), dim(links)[c(1, 3, 2)]), c(1, 3, 2))
  links
}

classes_of <- function(links, object) {
  if (is.null(object$classnames)) refuse("type \"class\" is for the binomial and multinomial families")
  is_binomial <- object$family == "binomial"
  chosen <- if (is_binomial) 1 + (links > 0) else max.col(by_class(links), "first")
  axes <- c(1, if (is_binomial) 2 else 3)
  array(object$classnames[chosen], dim(links)[axes], dimnames(links)[axes])
}
