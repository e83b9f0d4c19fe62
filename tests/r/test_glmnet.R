# Each of glmnet's conventions, against glmnet itself.

source("common.R")
suppressMessages(library(lassogrid))
options(warn = 2)

# Before 5.0, glmnet weights the folds of Cox's deviance by their events, and its Cox model stops
# short of the optimum with a sparse x.
is_recent <- packageVersion("glmnet") >= "5.0"

both <- function(ours, theirs, arguments) {
  list(ours = do.call(ours, c(arguments, thresh = 1e-16)),
       theirs = suppressWarnings(do.call(theirs, c(arguments, thresh = 1e-16, maxit = 1e7))))
}

compare_paths <- function(what, ..., from = 1, but = NULL) {
  fits <- both(lassogrid, glmnet::glmnet, list(...))
  for (field in setdiff(c("lambda", "nulldev", "dim", "nobs", "offset"), but)) {
    expect_same(fits$ours[[field]], fits$theirs[[field]], paste(what, field), 1e-6)
  }
  s <- fits$theirs$lambda[from:length(fits$theirs$lambda)]
  expect_same(coef(fits$ours, s = s), coef(fits$theirs, s = s), paste(what, "coef"), 2e-5)
  expect_same(tail(fits$ours$dev.ratio, length(s)), tail(fits$theirs$dev.ratio, length(s)),
              paste(what, "dev.ratio"), 1e-5)
  invisible(fits)
}

compare_curves <- function(what, ...) {
  fits <- both(cv.lassogrid, glmnet::cv.glmnet, list(..., lambda = 0.3 * 0.6^(0:7), foldid = folds, keep = TRUE))
  if (fits$ours$glmnet.fit$family == "cox" && fits$ours$glmnet.fit$offset) {
    fits$theirs$fit.preval <- fits$theirs$fit.preval + list(...)$offset # which glmnet leaves out
  }
  for (field in c("cvm", "cvsd", "cvup", "cvlo", "lambda.min", "lambda.1se", "index", "fit.preval")) {
    expect_same(fits$ours[[field]], fits$theirs[[field]], paste(what, field), 2e-5)
  }
}

set.seed(1)
rows <- 150
data <- simulate(rows, 7)
x <- data$x
weights <- runif(rows, 0.5, 4)
folds <- sample(rep_len(1:4, rows))

for (family in names(data$y)) {
  is_comparable <- is_recent || family != "cox"
  y <- data$y[[family]]
  outputs <- switch(family, multinomial = 3, mgaussian = 2, 1)
  offset <- drop(matrix(rnorm(rows * outputs, sd = 0.3), rows))
  path <- function(what, ...) compare_paths(paste(family, what), x, y, family = family, ...)

  fits <- path("default")
  expect_same(fits$ours$df[-1], fits$theirs$df[-1], paste(family, "df"))
  s <- c(0.02, 100, 0.1, 0)
  for (type in c("link", "response", "coefficients", if (family != "mgaussian") "nonzero",
                 if (is.factor(y)) "class")) { # glmnet counts mgaussian's intercept as a feature
    found <- lapply(fits, predict, x[1:9, ], s = if (type == "nonzero") s[-2] else s, type = type)
    if (is.data.frame(found$theirs)) found$theirs <- as.list(found$theirs)
    expect_same(found$ours, found$theirs, paste(family, "predict", type), 2e-5)
  }
  if (is_comparable) {
    compare_paths(paste(family, "sparse"), Matrix(x, sparse = TRUE), y, family = family, nlambda = 20)
  }
  path("elastic net", alpha = 0.4, weights = weights, nlambda = 30)
  path("ridge", alpha = 0, nlambda = 20, from = 2) # glmnet's first model is that of an infinite lambda
  path("factors", penalty.factor = c(0, 1, 3, Inf, 2, 0.5, 4), exclude = 5, nlambda = 20)
  path("unstandardised", standardize = FALSE, lambda.min.ratio = 0.05, nlambda = 10)
  path("given lambda", lambda = c(0.01, 0.2, if (family != "multinomial") 0)) # 0 has no one answer there
  path("dfmax", dfmax = 3)
  if (family != "cox") {
    path("no intercept", intercept = FALSE, alpha = 0.7, nlambda = 20,
         but = if (family == "mgaussian") "nulldev") # glmnet's is about the mean, unlike its dev.ratio
  }
  if (outputs == 1) path("limits", lower.limits = 0, upper.limits = c(0.2, rep(Inf, 6)), nlambda = 20)
  fits <- path("offset", offset = offset, weights = weights, nlambda = 20)
  found <- lapply(fits, predict, x, s = 0.05, newoffset = offset, type = "response")
  expect_same(found$ours, found$theirs, paste(family, "newoffset"), 2e-5)

  for (measure in if (is_comparable) glmnet::glmnet.measures(family) else "C") {
    compare_curves(paste(family, measure), x, y, family = family, type.measure = measure)
  }
  if (is_comparable) {
    compare_curves(paste(family, "weighted folds"), x, y, family = family, weights = weights,
                   offset = offset, alpha = 0.5)
  }
}

wide <- simulate(40, 100)
compare_paths("wide", wide$x, wide$y$gaussian)
compare_paths("grouped", x, data$y$multinomial, family = "multinomial", type.multinomial = "grouped", nlambda = 20)
compare_paths("scaled responses", x, data$y$mgaussian, family = "mgaussian", standardize.response = TRUE)
compare_curves("scaled responses", x, data$y$mgaussian, family = "mgaussian", standardize.response = TRUE)
compare_curves("ridge", x, data$y$gaussian, alpha = 0, type.measure = "mae")
compare_paths("exclude function", x, data$y$gaussian, exclude = function(x, ...) which(apply(x, 2, sd) > 2))
compare_paths("family object", x, data$y$gaussian, family = gaussian(), alpha = 0.5, lambda = c(1, 0.1))
counts <- cbind(rpois(rows, 2) + 1, data$y$poisson)
compare_paths("counts", x, counts, family = "binomial", weights = weights)
compare_curves("counts", x, counts, family = "binomial")
compare_paths("indicators", x, diag(3)[data$y$multinomial, ] * weights, family = "multinomial", nlambda = 20)

if (is_recent) {
  stop <- ceiling(5 * data$y$cox[, "time"])
  status <- data$y$cox[, "status"]
  tied <- survival::Surv(stop, status)
  counting <- stratifySurv(survival::Surv(stop * runif(rows, 0, 0.5), stop, status), rep_len(c("a", "b"), rows))
  for (ties in c("breslow", "efron")) {
    compare_paths(paste(ties, "ties"), x, tied, family = "cox", cox.ties = ties)
    compare_paths(paste(ties, "strata"), x, counting, family = "cox", cox.ties = ties)
  }
  compare_paths("default ties", x, cbind(time = stop, status = status), family = "cox")
  compare_curves("strata", x, counting, family = "cox")
}

finish()
