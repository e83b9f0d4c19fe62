# Races cv.lassogrid against cv.glmnet, each at its defaults and on the same folds.
#   Rscript bench/cv_glmnet.R [--cpu] [PATTERN]
# --cpu is for a busy machine: processor time on one thread. The real data is in $LASSOGRID_DATA.

suppressMessages({
  library(glmnet)
  library(lassogrid)
})
words <- commandArgs(trailingOnly = TRUE)
by_processor <- "--cpu" %in% words
pattern <- c(setdiff(words, "--cpu"), "")[1]
if (by_processor) options(lassogrid.threads = 1)
data_folder <- Sys.getenv("LASSOGRID_DATA")

read_array <- function(archive, name) {
  stream <- unz(archive, paste0(name, ".npy"), "rb")
  on.exit(close(stream))
  readBin(stream, "raw", 8)
  header <- readChar(stream, readBin(stream, "integer", size = 2, signed = FALSE))
  type <- sub(".*'descr': '.(..)'.*", "\\1", header)
  shape <- scan(text = gsub(",", " ", sub(".*\\((.*)\\).*", "\\1", header)), quiet = TRUE)
  size <- as.integer(substring(type, 2))
  values <- as.double(readBin(stream, if (startsWith(type, "f")) "double" else "integer", prod(shape),
                              size, signed = size > 2 || startsWith(type, "i")))
  if (length(shape) == 1) values else matrix(values, shape[1], byrow = grepl("False", header))
}

real <- function(name, family) {
  archive <- file.path(data_folder, paste0(name, ".npz"))
  parts <- sub(".npy$", "", unzip(archive, list = TRUE)$Name)
  part <- function(name) if (name %in% parts) read_array(archive, name)
  x <- if ("X" %in% parts) part("X") else
    sparseMatrix(part("indices"), p = part("indptr"), x = part("data"), dims = part("shape"), index1 = FALSE)
  y <- if (family == "cox") survival::Surv(part("time"), part("event")) else part("y")
  list(x = x, y = y, family = family, offset = part("offset"))
}

# Dense columns share a factor, for a correlation of 0.2. Up to 20 of them matter.
simulated <- function(rows, columns, family, density = 1, ...) {
  x <- if (density < 1) rsparsematrix(rows, columns, density) else
    matrix(rnorm(rows * columns), rows) + 0.5 * rnorm(rows)
  signal <- function() c(scale(as.vector(x[, 1:20] %*% rnorm(20))))
  y <- switch(family,
    gaussian = signal() + rnorm(rows, sd = 0.5),
    binomial = rbinom(rows, 1, plogis(2 * signal())),
    poisson = rpois(rows, exp(0.7 * signal())),
    multinomial = max.col(replicate(4, 2 * signal() + rlogis(rows))),
    cox = survival::Surv(rexp(rows, exp(signal())), rbinom(rows, 1, 0.7))
  )
  list(x = x, y = y, family = family, ...)
}

jobs <- alist(
  simulated(100, 20, "gaussian"),
  simulated(200, 1000, "gaussian"),
  simulated(500, 10000, "gaussian"),
  simulated(50000, 200, "gaussian"),
  simulated(500, 2000, "gaussian", alpha = 0.5),
  simulated(1000, 200, "gaussian", alpha = 0),
  simulated(2000, 5000, "gaussian", density = 0.01),
  simulated(200, 30, "binomial"),
  simulated(300, 5000, "binomial"),
  simulated(10000, 100, "binomial"),
  simulated(2000, 5000, "binomial", density = 0.01),
  simulated(2000, 100, "poisson"),
  simulated(200, 3000, "poisson"),
  simulated(1000, 2000, "poisson", density = 0.02),
  simulated(300, 1000, "multinomial"),
  simulated(5000, 50, "multinomial"),
  simulated(1000, 2000, "multinomial", density = 0.02),
  simulated(1000, 50, "cox"),
  simulated(20000, 50, "cox"),
  simulated(150, 1000, "cox"),
  simulated(500, 40, "cox", density = 0.1),
  real("bench/crime", "gaussian"),
  real("bench/ames", "gaussian"),
  real("bench/riboflavin", "gaussian"),
  real("bench/wheat", "gaussian"),
  real("bench/we8there", "gaussian"),
  real("families/saheart", "binomial"),
  real("families/wdbc", "binomial"),
  real("families/singh", "binomial"),
  real("families/sms_spam", "binomial"),
  real("families/car_claims", "poisson"),
  real("families/khan", "multinomial"),
  real("families/vowel", "multinomial"),
  real("families/veteran", "cox")
)
if (!dir.exists(data_folder)) {
  message("LASSOGRID_DATA names no folder, so the real data is left out")
  jobs <- jobs[!startsWith(as.character(jobs), "real")]
}

now <- function() if (by_processor) sum(proc.time()[1:2]) else as.double(Sys.time())

# The best of up to five runs, within about half a second.
race <- function(validate, job) {
  times <- numeric()
  while (length(times) < 5 && sum(times) < 0.5) {
    set.seed(1)
    start <- now()
    fit <- suppressWarnings(with(job, eval(as.call(c(validate, lapply(setNames(nm = names(job)), as.name))))))
    times <- c(times, now() - start)
  }
  list(seconds = min(times), error = min(fit$cvm), gap = max(fit$glmnet.fit$gap, 0))
}

cat("glmnet", format(packageVersion("glmnet")), "in", R.version.string, "with", extSoftVersion()[["BLAS"]], "\n\n")
cat("| Job | Shape | `cv.glmnet` | `cv.lassogrid` | Speed-up | Least error over glmnet's | Gap |\n|---|---|---|---|---|---|---|\n")
speed_ups <- vapply(jobs[grepl(pattern, as.character(jobs))], function(recipe) {
  set.seed(20)
  job <- eval(recipe)
  theirs <- race(cv.glmnet, job)
  ours <- race(cv.lassogrid, job)
  name <- c(job$family, if (is.character(recipe[[2]])) basename(recipe[[2]]), if (!is.matrix(job$x)) "sparse",
            if (!is.null(job$alpha)) paste("alpha", job$alpha))
  cat(sprintf("| %s | %d x %d | %.3g | %.3g | %.1f | %.3f | %.0e |\n", toString(name), nrow(job$x), ncol(job$x),
              theirs$seconds, ours$seconds, theirs$seconds / ours$seconds, ours$error / theirs$error, ours$gap))
  if (ours$gap > 1e-6) stop("lassogrid did not converge")
  theirs$seconds / ours$seconds
}, 1)
cat(sprintf("\nGeometric mean of %d speed-ups: %.2f\n", length(speed_ups), exp(mean(log(speed_ups)))))
