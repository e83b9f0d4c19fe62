# What needs no glmnet: refusals, copies, interrupts, and the methods that only show a result.

source("common.R")
suppressMessages(library(lassogrid))
options(warn = 2)
pdf(NULL)

set.seed(2)
data <- simulate(60, 5)
x <- data$x
y <- data$y$gaussian
fit <- lassogrid(x, y)

version <- paste("project(lassogrid VERSION", packageVersion("lassogrid"), "")
report(any(startsWith(readLines("../../CMakeLists.txt"), version)), "DESCRIPTION has not the library's version")

# ---- Refusals ----

for (name in c("type.gaussian", "type.logistic", "gamma", "lamda")) {
  arguments <- c(list(x, y), stats::setNames(list(1), name))
  expect_condition(do.call(lassogrid, arguments), paste("no argument", name))
  expect_condition(do.call(cv.lassogrid, arguments), paste("no argument", name))
}
expect_condition(cv.lassogrid(x, y, relax = TRUE), "relax = TRUE is not supported")
expect_condition(cv.lassogrid(x, y, alignment = "fraction"), "alignment")
expect_condition(cv.lassogrid(x, y, grouped = FALSE), "grouped = FALSE")
expect_condition(cv.lassogrid(x, y, type.measure = "auc"), "not for family \"gaussian\"")
expect_condition(cv.lassogrid(x, y, foldid = 1:3), "foldid has 3 values, but needs 60")
expect_condition(lassogrid(x, y, control = list(pmin = 0.1)), "no control pmin")
expect_condition(lassogrid(x, y, family = Gamma()), "Gamma with the inverse link")
expect_condition(lassogrid(x, y[-1]), "x has 60 rows but y has 59")
expect_condition(lassogrid(x, replace(y, 7, NA)), "y has a missing value at position 7")
expect_condition(lassogrid(replace(x, cbind(4, 2), NA), y), "row 4, column 2")
expect_condition(lassogrid(Matrix(replace(x, cbind(4, 2), Inf), sparse = TRUE), y), "row 4, column 2")
expect_condition(lassogrid(iris[-1], iris[1]), "column Species of x")
expect_condition(lassogrid(x, data$y$binomial), "y must be numeric, not a factor")
expect_condition(lassogrid(x, data$y$multinomial, family = "binomial"), "y has 3 classes")
expect_condition(lassogrid(x, data$y$cox), "needs family = \"cox\"")
expect_condition(lassogrid(x, y, weights = c(1, -1, rep(1, 58))), "weights[2] is -1")
expect_condition(lassogrid(x, y, alpha = 2), "alpha must be one number, from 0 to 1")
expect_condition(lassogrid(x, y, device = "gpu"), "it must be auto, cpu, cuda or cuda:N")
expect_condition(lassogrid(x, y, device = character()), "device must be one string")
expect_condition(predict(fit, x[, -1]), "newx has 4 columns, but the model has 5")
expect_condition(predict(lassogrid(iris[1:3], iris[4]), iris[3:1]), "column 1 is Petal.Length and not Sepal.Length")
expect_condition(lassogrid(x[0, ], y[0]), "x is empty")
expect_condition(coef(fit, s = numeric()), "s is empty")
expect_condition(predict(fit, newdata = x), "no argument newdata here; use newx")
expect_condition(coef(cv.lassogrid(x, y), lambda = 0.1), "no argument lambda here; use s")
expect_condition(lassogrid(x, as.difftime(y, units = "days")), "y must be numeric, not a difftime")
expect_condition(lassogrid(x, data$y$mgaussian, "mgaussian", lower.limits = 0),
                 "upper.limits are not supported with family = \"mgaussian\"")
expect_condition(lassogrid(x, data$y$multinomial, "multinomial", type.multinomial = "grouped", upper.limits = 1),
                 "upper.limits are not supported with type.multinomial")
expect_condition(lassogrid(x, cbind(time = 1:60, status = 2), "cox"), "status is 2 in row 1")
expect_condition(lassogrid(x, cbind(time = 1:60, status = 0), "cox"), "there is no event")
expect_condition(lassogrid(x, cbind(time = 1:60, status = 1:60 == 60), "cox"), "at each event")
expect_condition(predict(fit, x, offset = y), "no argument offset")
expect_condition(predict(fit, x, newoffset = y), "takes no newoffset")
expect_condition(coef(fit, s = "lambda.min"), "needs a result of cv.lassogrid")
expect_condition(coef(fit, s = 0.123, exact = TRUE), "needs x, y")
expect_condition(lassogrid(x, y, pmax = 2), "pmax = 2", "warning")
expect_condition(lassogrid(x, data$y$binomial, family = "binomial", lambda = 0, maxit = 1), "did not converge", "warning")

# ---- Column names ----

named <- `colnames<-`(x, letters[1:5])
renamed <- `colnames<-`(x, c("a", "c", "d", "e", "f"))
by_name <- lassogrid(named, y)
for (form in list(renamed, as.data.frame(renamed), Matrix(renamed, sparse = TRUE))) {
  expect_condition(predict(by_name, form), "column 2 is c and not b. To match them by position, give unname(newx)")
  expect_same(predict(by_name, unname(form)), predict(fit, x), paste("unname of a", class(form)[1]), 1e-12)
}
expect_same(predict(fit, named), predict(fit, x), "names in newx alone")
expect_same(predict(by_name, cbind(named[, -5], x[, 5])), predict(fit, x), "a column without a name")

# ---- Separation ----

sign <- x[, 1] > 0
free <- c(0, 1, 1, 1, 1)
expect_condition(lassogrid(iris[1:4], iris$Species == "setosa", "binomial", penalty.factor = c(1, 1, 0, 1)),
                 "unpenalised columns separate the rows")
sign[which.max(x[, 1])] <- FALSE
sites <- replace(rep_len(c("east", "west"), 60), which.max(x[, 1]), "west")
for (thresh in c(1e-7, 1e-10)) {
  expect_condition(cv.lassogrid(x, sign, family = "binomial", penalty.factor = free, nlambda = 5, thresh = thresh,
                                foldid = sites),
                   "50% of the fits in the folds did not converge. Without fold west, unpenalised", "warning")
}

# ---- Folds that cannot be scored ----

by_auc <- function(cases, ...) {
  cv.lassogrid(x, 1:60 <= cases, family = "binomial", type.measure = "auc", lambda = c(0.1, 0.05), keep = TRUE, ...)
}
ovarian <- survival::ovarian
by_c <- function(...) {
  cv.lassogrid(ovarian[3:6], survival::Surv(ovarian$futime, ovarian$fustat), family = "cox", type.measure = "C",
               nlambda = 3, keep = TRUE, ...)
}
for (seed in 1:5) {
  set.seed(seed)
  expect_same(tabulate(by_auc(10)$foldid[1:10]), rep(1, 10), "the cases in each fold")
  expect_same(tabulate(by_auc(50)$foldid[51:60]), rep(1, 10), "the controls in each fold")
  expect_same(tabulate(by_auc(20, weights = rep(0:1, 30))$foldid[2 * 1:10]), rep(1, 10), "the weighted cases")
  expect_same(range(tabulate(by_c()$foldid[ovarian$fustat == 1])), 1:2, "the events in each fold")
}
set.seed(1)
drawn <- sample(rep_len(1:3, 60))
set.seed(1)
expect_same(by_auc(30, nfolds = 3)$foldid, drawn, "a draw that can be scored")
expect_condition(by_auc(9), "even 10 stratified folds lack; lower nfolds")
expect_condition(by_auc(30, foldid = factor(rep(c("b", "a"), c(40, 20)))), "fold a of foldid lacks; merge it")
expect_condition(by_c(foldid = 7 + ovarian$fustat), "an event while another row is at risk in each fold, which fold 7")

# ---- Answers that R's own functions know ----

unpenalised <- function(y, ...) coef(lassogrid(x, y, lambda = 0, thresh = 1e-16, ...))
expect_same(coef(fit, s = 0, exact = TRUE, x = x, y = y), coef(lm(y ~ x)), "least squares", 1e-9)
expect_same(unpenalised(data$y$binomial, family = binomial), coef(glm(data$y$binomial ~ x, family = binomial)),
            "logistic regression", 1e-6)
shares <- rbinom(60, 4, plogis(x[, 1])) / 4
expect_same(unpenalised(shares, family = binomial(), weights = rep(4, 60)),
            coef(glm(shares ~ x, family = binomial, weights = rep(4, 60))), "proportions", 1e-6)
without <- lassogrid(x, y, exclude = 5)
expect_same(predict(without, cbind(x[, -5], NA)), predict(without, x), "NA in an unused column", 1e-12)
stop <- ceiling(5 * data$y$cox[, "time"])
times <- survival::Surv(stop * runif(60, 0, 0.5), stop, data$y$cox[, "status"])
centre <- rep_len(c("a", "b"), 60)
strata <- survival::strata
for (ties in c("breslow", "efron")) {
  expect_same(unpenalised(stratifySurv(times, centre), family = "cox", cox.ties = ties),
              coef(survival::coxph(times ~ x + strata(centre), ties = ties)), paste("Cox with", ties), 1e-6)
}
expect_same(attr(stratifySurv(times, centre)[2:3, ], "strata"), c("b", "a"), "the strata of some rows")

counts <- round(x)
expected <- coef(lassogrid(counts, y))
for (form in list(array(as.integer(counts), dim(x)), as.data.frame(counts), methods::as(counts, "TsparseMatrix"))) {
  expect_same(coef(lassogrid(form, y)), expected, paste("x as", class(form)[1]), 1e-9)
}

if (nzchar(Sys.getenv("LASSOGRID_HAS_GPU"))) {
  on_gpu <- lassogrid(x, y, device = "cuda")
  expect_same(on_gpu$device, "cuda:0", "the device")
  expect_same(coef(on_gpu), coef(fit), "the path on a GPU", 1e-9)
} else {
  cat("Skipped the GPU, since LASSOGRID_HAS_GPU is not set\n")
}

# ---- Showing results ----

folds <- rep_len(1:3, 60)
for (family in names(data$y)) {
  cv <- cv.lassogrid(x, data$y[[family]], family = family, nlambda = 20, foldid = folds)
  given <- cv.lassogrid(x, data$y[[family]], family = family, lambda = cv$lambda, foldid = folds)
  expect_same(cv$cvm, given$cvm, paste(family, "errors on the automatic grid"), 1e-4)
  plot(cv)
  report(findInterval(-log(cv$lambda.min), par("usr")[1:2]) == 1, family, "has lambda.min off its plot")
  plot(cv$glmnet.fit, xvar = "dev", label = TRUE, type.coef = "2norm", xlim = c(0, 2), xaxs = "i")
  expect_same(par("usr")[1:2], c(0, 2), paste(family, "xlim"))
  expect_same(length(grep("^(min|1se) ", capture.output(cv))), 2, paste(family, "printed choices"))
  expect_same(length(grep("^[0-9]", capture.output(cv$glmnet.fit))), length(cv$lambda), paste(family, "printed rows"))
}
report(any(grepl("100%", capture.output(traced <- cv.lassogrid(x, y, trace.it = 1)))), "trace.it shows no bar")

# ---- Copies, interrupts and forks ----

# In megabytes of R's own memory.
peak_of <- function(code) {
  before <- gc(reset = TRUE)["Vcells", 2]
  code
  tail(gc()["Vcells", ], 1) - before
}

large <- matrix(rnorm(2e6), 2000)
target <- large[, 1] + rnorm(2000)
for (form in list(large, methods::as(large, "CsparseMatrix"))) {
  peak <- peak_of(cv.lassogrid(form, target, nfolds = 3, nlambda = 3, lambda.min.ratio = 0.5))
  report(peak < 4, class(form)[1], "of 16 MB took", peak, "MB more")
}

# It would take minutes.
long_job <- function() cv.lassogrid(large, target > 0, family = "binomial", nfolds = 2000)
expect_condition({ setTimeLimit(elapsed = 0.3, transient = TRUE); long_job() }, "time limit")
setTimeLimit()
system(sprintf("(sleep 0.3; kill -INT %d)", Sys.getpid()), wait = FALSE)
expect_same(tryCatch(long_job(), interrupt = function(condition) "interrupted"), "interrupted", "Ctrl-C")
expect_same(coef(lassogrid(x, y)), coef(fit), "a fit after an interrupt")

at_once <- function(alpha) coef(lassogrid(large, target, alpha = alpha, lambda = 0.1, threads = 2))
in_turn <- lapply(c(0.5, 1), at_once)
expect_same(parallel::mclapply(c(0.5, 1), at_once, mc.cores = 2), in_turn, "forked fits", 1e-9)

finish()
