# glmnet's arguments, as a problem for the library.

# `given` is the environment of a call of lassogrid().
read_problem <- function(given) {
  refuse_others(eval(quote(list(...)), given))
  x <- as_features(given$x, "x")
  if (any(dim(x) == 0)) refuse("x is empty: it has ", nrow(x), " rows and ", ncol(x), " columns")
  family <- read_family(given$family)
  response <- read_response(given$y, family)
  if (NROW(response$y) != nrow(x)) refuse("x has ", nrow(x), " rows but y has ", NROW(response$y))
  if (as_flag(given$relax, "relax")) refuse("relax = TRUE is not supported")

  weights <- as_nonnegative(given$weights, "weights", nrow(x), "row of x")
  if (!is.null(response$trials)) weights <- response$trials * (if (is.null(weights)) 1 else weights)
  outputs <- max(1, length(response$outputs))
  offset <- as_offset(given$offset, "offset", nrow(x), outputs)
  grouped <- as_choice(given$type.multinomial, "type.multinomial", c("ungrouped", "grouped"))
  control <- read_control(given, ncol(x))
  options <- c(response$options, read_limits(given, ncol(x)), list(
    family = if (is_gaussian(family)) 0 else match(family, families) - 1,
    n_classes = if (family == "multinomial") outputs,
    joint = family == "mgaussian" || (family == "multinomial" && grouped == "grouped"),
    ties = as_choice(given$cox.ties, "cox.ties", c("breslow", "efron")) == "breslow",
    intercept = as_flag(given$intercept, "intercept"),
    standardize = as_flag(given$standardize, "standardize"),
    weights = weights,
    offset = if (!is.null(offset) && !is_gaussian(family)) t(offset),
    penalty_factor = read_factors(given, x, weights),
    tol = tolerance(control$thresh, family),
    max_iter = control$maxit,
    device = as_text(given$device, "device"),
    threads = as_number(given$threads, "threads", 0, 4096)
  ))
  if (options$joint && length(c(options[["lower"]], options[["upper"]]))) {
    refuse("lower.limits and upper.limits are not supported with ",
           if (family == "mgaussian") "family = \"mgaussian\"" else "type.multinomial = \"grouped\"")
  }
  if (any(options[["lower"]] == 0, options[["upper"]] == 0)) control$fdev <- 0
  alpha <- as_number(given$alpha, "alpha", 0, 1)
  list(
    x = x, family = family, classes = response$classes, outputs = response$outputs,
    y = if (is.null(offset) || !is_gaussian(family)) response$y else response$y - drop(offset),
    offset = offset, options = options, control = control, alpha = alpha,
    grid = read_grid(given, x),
    # glmnet fits a Gaussian y of variance 1, which changes what the ridge penalty means.
    scales_ridge = family == "gaussian" && is.character(given$family) && alpha < 1,
    scales_y = family == "mgaussian" && as_flag(given$standardize.response, "standardize.response")
  )
}

as_offset <- function(offset, name, rows, outputs) {
  if (is.null(offset)) return(NULL)
  per <- if (outputs > 1) "row and class or response" else "row"
  if (outputs > 1 && NCOL(offset) != outputs) refuse(name, " needs ", outputs, " columns")
  matrix(as_numbers(offset, name, rows * outputs, per), rows)
}

read_control <- function(given, features) {
  control <- list(thresh = given$thresh, dfmax = given$dfmax, pmax = given$pmax, maxit = given$maxit,
                  trace.it = given$trace.it, fdev = 1e-5, devmax = 0.999, mnlam = 5, eps = 1e-6)
  refuse_others(given$control, names(control), "control")
  control[names(given$control)] <- given$control
  if (is.null(control$dfmax)) control$dfmax <- features + 1
  control$trace.it <- as_flag(control$trace.it, "trace.it")
  control$maxit <- min(as_number(control$maxit, "maxit", 1), 1e15)
  for (name in setdiff(names(control), c("pmax", "trace.it"))) as_number(control[[name]], name, 0)
  control$pmax <- if (is.null(control$pmax)) 2 * control$dfmax + 20 else as_number(control$pmax, "pmax", 0)
  control
}

default_tolerance <- 1e-6

# A gap is not glmnet's threshold, but the default of one gives the default of the other, and a
# smaller threshold gives a smaller gap, down to what rounding allows.
tolerance <- function(thresh, family) {
  min(default_tolerance, max(10 * thresh, if (family == "cox") 1e-10 else 1e-12))
}

read_limits <- function(given, features) {
  read <- function(name, sign, rule) {
    limits <- given[[name]]
    if (length(limits) == 1) limits <- rep(limits, features)
    limits <- as_numbers(limits, name, features, "column of x")
    if (any(sign * limits < 0)) refuse(name, " must be ", rule, " 0")
    if (any(is.finite(limits))) limits
  }
  list(lower = read("lower.limits", -1, "at most"), upper = read("upper.limits", 1, "at least"))
}

# They are scaled to a mean of 1, in which an excluded column counts as 1 if its factor is infinite.
read_factors <- function(given, x, weights) {
  factors <- as_nonnegative(given$penalty.factor, "penalty.factor", ncol(x), "column of x")
  if (is.null(factors)) factors <- rep(1, ncol(x))
  excluded <- given$exclude
  if (is.function(excluded)) {
    if (is.null(weights)) weights <- rep(1, nrow(x))
    excluded <- excluded(x = x, y = given$y, weights = weights)
  }
  if (length(excluded) && !(is.numeric(excluded) && all(excluded %in% 0:ncol(x)))) {
    refuse("exclude must be numbers of columns, from 1 to ", ncol(x))
  }
  factors[excluded] <- Inf
  if (!any(factors > 0 & factors < Inf)) {
    refuse("penalty.factor and exclude leave no column with a penalty; for no penalty, use lambda = 0")
  }
  factors / mean(replace(factors, factors == Inf, 1))
}

read_grid <- function(given, x) {
  if (!is.null(given$lambda)) {
    if (!length(given$lambda)) refuse("lambda is empty")
    return(list(lambda = sort(as_nonnegative(given$lambda, "lambda"), decreasing = TRUE)))
  }
  ratio <- given$lambda.min.ratio
  if (is.null(ratio)) ratio <- if (nrow(x) < ncol(x)) 1e-2 else 1e-4
  if (as_number(ratio, "lambda.min.ratio", 0, 1) == 1) refuse("lambda.min.ratio must be below 1")
  list(count = floor(as_number(given$nlambda, "nlambda", 1, 1e7)), ratio = ratio)
}
