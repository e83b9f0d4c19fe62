# Solves each problem in a folder to a tight tolerance, for test_peers.py.

suppressMessages(library(glmnet))

# glmnet 5 takes its tolerance in glmnet.control, and earlier versions in the call.
limits <- list(thresh = 1e-24, maxit = 1e7)
glmnet.control(fdev = 0, devmax = 1)
if ("thresh" %in% names(formals(glmnet.control))) {
  do.call(glmnet.control, limits)
  limits <- list()
}

for (folder in list.dirs(commandArgs(TRUE)[1], recursive = FALSE)) {
  arguments <- lapply(list.files(folder, full.names = TRUE), function(file) {
    drop(unname(as.matrix(read.table(file))))
  })
  names(arguments) <- list.files(folder)
  if (is.null(arguments$foldid)) {
    found <- coef(do.call(glmnet, c(arguments, limits)))
    answer <- as.matrix(if (is.list(found)) do.call(rbind, found) else found)
  } else {
    fit <- do.call(cv.glmnet, c(arguments, limits, keep = TRUE))
    chosen <- fit$lambda %in% fit$lambda.min + 2 * fit$lambda %in% fit$lambda.1se
    answer <- rbind(fit$cvm, fit$cvsd, chosen, fit$fit.preval)
  }
  writeBin(as.vector(answer), file.path(folder, "answer"))
}
