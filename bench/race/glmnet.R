# Times glmnet for process.py, which describes the protocol.

suppressMessages(library(glmnet))

reply <- function(...) {
  cat(paste(..., sep = "\t"), "\n", sep = "")
  flush(stdout())
}

# A forked child loses its standard input, but keeps this second opening of it.
requests <- file("/dev/stdin", "r", raw = TRUE)
read_request <- function() unlist(strsplit(readLines(requests, 1), "\t", fixed = TRUE))

# glmnet 5 takes its iteration cap in glmnet.control, and earlier versions in the call.
glmnet.control(fdev = 0, devmax = 1)
if ("maxit" %in% names(formals(glmnet.control))) {
  glmnet.control(maxit = 1e8)
  uncapped <- function(fit, ...) fit(...)
} else {
  uncapped <- function(fit, ...) fit(..., maxit = 1e8)
}

# What Problem.write saved. Without a file, weights and factors are 1.
read_problem <- function(place, rows) {
  doubles <- function(name) readBin(place(name), "double", file.size(place(name)) / 8)
  integers <- function(name) readBin(place(name), "integer", file.size(place(name)) / 4)
  or_ones <- function(name, count) if (file.exists(place(name))) doubles(name) else rep(1, count)
  x <- doubles("X")
  if (file.exists(place("X.start"))) {
    start <- integers("X.start")
    x <- new("dgCMatrix", x = x, i = integers("X.index"), p = start, Dim = c(rows, length(start) - 1L))
  } else {
    dim(x) <- c(rows, length(x) / rows)
  }
  if_any <- function(name, read = integers) if (file.exists(place(name))) read(name)
  form <- doubles("form")
  family <- c("gaussian", "binomial", "poisson", "multinomial", "cox")[integers("family")[1] + 1]
  list(
    family = if (family == "gaussian" && integers("family")[2] > 1) "mgaussian" else family,
    offset = if_any("offset", doubles), event = if_any("event", doubles),
    x = x, y = matrix(doubles("y"), rows), lambdas = doubles("lambdas"), alpha = form[1],
    lower = if (form[2] == 1) 0 else -Inf,
    weights = or_ones("weights", rows), factors = or_ones("factors", ncol(x)),
    folds = if_any("folds"), halves = if_any("halves"), depths = if_any("depths")
  )
}

corner <- function(problem) {
  rows <- if (is.matrix(problem$x) && problem$family == "gaussian") 1:50 else seq_len(nrow(problem$x))
  cols <- tail(seq_len(ncol(problem$x)), 10)
  modifyList(problem, list(
    x = problem$x[rows, cols], y = problem$y[rows, , drop = FALSE], lambdas = head(problem$lambdas, 2),
    weights = problem$weights[rows], factors = problem$factors[cols], folds = NULL, halves = NULL
  ))
}

# The answer that resampling.py describes.
resample <- function(problem, type) {
  plain <- function(...) {
    uncapped(..., alpha = problem$alpha, standardize = FALSE, intercept = FALSE, type.gaussian = type)
  }
  if (!is.null(problem$folds)) {
    folds <- problem$folds + 1
    return(plain(cv.glmnet, problem$x, problem$y, lambda = problem$lambdas, foldid = folds)$cvm)
  }
  halves <- matrix(problem$halves > 0, nrow(problem$x))
  rowMeans(sapply(seq_len(ncol(halves)), function(k) {
    lambdas <- head(problem$lambdas, problem$depths[k])
    beta <- plain(glmnet, problem$x[halves[, k], ], problem$y[halves[, k]], lambda = lambdas)$beta
    tabulate(beta@i[beta@x != 0] + 1, ncol(problem$x)) > 0
  }))
}

# glmnet scales the factors to a mean of 1, which λ undoes. It also divides the squared penalty by
# the standard deviation of y, which is 1 wherever the race has such a penalty.
solve <- function(problem, type) {
  if (!is.null(problem$folds) || !is.null(problem$halves)) {
    return(list(as(matrix(resample(problem, type)), "CsparseMatrix")))
  }
  lapply(seq_len(ncol(problem$y)), function(target) {
    uncapped(
      glmnet, problem$x, problem$y[, target], lambda = problem$lambdas * mean(problem$factors),
      alpha = problem$alpha, weights = problem$weights, penalty.factor = problem$factors,
      lower.limits = problem$lower, standardize = FALSE, intercept = FALSE, type.gaussian = type
    )$beta
  })
}

# glmnet 5 has a choice of ties, and earlier versions have only Breslow's.
solve_family <- function(problem, type) {
  y <- drop(problem$y)
  if (problem$family == "cox") y <- survival::Surv(y, problem$event)
  fit <- function(...) {
    uncapped(..., problem$x, y, family = problem$family, offset = problem$offset,
             lambda = problem$lambdas, alpha = problem$alpha, standardize = FALSE)
  }
  with_ties <- function(solver, ...) {
    if ("cox.ties" %in% names(formals(glmnet))) fit(solver, ..., cox.ties = "breslow") else fit(solver, ...)
  }
  if (is.null(problem$folds)) with_ties(glmnet) else with_ties(cv.glmnet, foldid = problem$folds + 1)
}

# Untimed: the models that family_referee.py describes, or the held-out deviances.
finish_family <- function(fit) {
  if (inherits(fit, "cv.glmnet")) return(list(as(matrix(fit$cvm), "CsparseMatrix")))
  betas <- if (is.list(fit$beta)) fit$beta else list(fit$beta)
  intercepts <- matrix(if (is.null(fit$a0)) 0 else fit$a0, length(betas), ncol(betas[[1]]))
  list(do.call(rbind, lapply(seq_along(betas), function(k) rbind(betas[[k]], intercepts[k, ]))))
}

# The processor's clock counts whole milliseconds, so the wall's serves where it reads less.
timed <- function(call) {
  used <- function() sum(proc.time()[1:2])
  before <- c(as.numeric(Sys.time()), used())
  force(call)
  spent <- c(as.numeric(Sys.time()), used() + 0.001) - before
  if (nzchar(Sys.getenv("RACE_CPU_TIME"))) min(spent) else spent[1]
}

# It warms up here and solves in a child, so that stopping a job does not cost a new start of R.
job <- function(request) {
  place <- function(name) file.path(request[2], name)
  problem <- read_problem(place, as.integer(request[3]))
  type <- if (request[6] == "gram") "covariance" else "naive"
  squared <- problem$family == "gaussian"
  solver <- if (squared) solve else solve_family
  try(solver(corner(problem), type))
  child <- parallel::mcparallel(serve(function() solver(problem, type), squared, place))
  failure <- suppressWarnings(parallel::mccollect(child))[[1]]
  if (inherits(failure, "try-error")) message(failure)
}

serve <- function(solve, squared, place) {
  reply(Sys.getpid())
  while ((command <- read_request())[1] != "end") {
    if (command[1] == "run") {
      best <- Inf
      for (i in seq_len(as.integer(command[2]))) best <- min(best, timed(answer <- solve()))
      reply(best, 0)
    } else {
      betas <- if (squared) answer else finish_family(answer)
      joined <- function(part) unlist(lapply(betas, part))
      writeBin(c(0L, cumsum(joined(function(beta) diff(beta@p)))), place("start"))
      writeBin(joined(function(beta) beta@i), place("feature"))
      writeBin(joined(function(beta) beta@x), place("value"))
      reply("saved")
    }
  }
}

reply(sprintf("glmnet %s; R %s; its own C++ loops", packageVersion("glmnet"), getRversion()))
while (length(request <- read_request())) {
  job(request)
  reply("ended")
}
