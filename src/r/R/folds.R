# Which rows cross-validation holds out together.

# Drawn folds are those that cv.glmnet draws after the same set.seed(), if each can be scored.
read_folds <- function(foldid, nfolds, problem, measure) {
  rows <- nrow(problem$x)
  folds <- if (is.null(foldid)) {
    sample(rep_len(seq_len(min(as_number(nfolds, "nfolds", 2), rows)), rows))
  } else {
    read_foldid(foldid, rows)
  }
  row <- unscored_row(problem, folds, measure)
  if (is.null(row)) return(folds)
  need <- paste0("type.measure \"", measure, "\" needs ",
                 if (measure == "auc") "both classes" else "an event while another row is at risk",
                 " in each fold")
  if (!is.null(foldid)) {
    refuse(need, ", which fold ", foldid[row], " of foldid lacks; merge it with another, ",
           "leave foldid out, or use another type.measure")
  }
  folds <- stratified_folds(problem, max(folds))
  if (!is.null(unscored_row(problem, folds, measure))) {
    refuse(need, ", which even ", max(folds), " stratified folds lack; lower nfolds, or use another type.measure")
  }
  folds
}

read_foldid <- function(foldid, rows) {
  if (is.factor(foldid) || is.character(foldid)) foldid <- as.integer(factor(foldid))
  foldid <- as_numbers(foldid, "foldid", rows, "row of x")
  if (any(foldid != round(foldid) | abs(foldid) > .Machine$integer.max)) refuse("foldid must be whole numbers")
  if (all(foldid == foldid[1])) refuse("foldid has one fold, which leaves no rows to fit")
  as.integer(foldid)
}

# A row of a fold that has no pair to compare, or NULL. The library judges, on the null model.
unscored_row <- function(problem, folds, measure) {
  if (!measure %in% c("auc", "C")) return(NULL)
  tryCatch({
    solve_null(problem, list(fold_labels = folds, measure = measure_codes[[measure]]))
    NULL
  }, error = function(failure) {
    found <- regmatches(failure$message, regexec("the fold of row ([0-9]+)", failure$message))[[1]]
    if (length(found)) as.integer(found[2]) else stop(failure)
  })
}

# The rows are dealt in turn, one kind after another. For Cox, each fold also gets one of the first
# events, and one of the rows that last longest.
stratified_folds <- function(problem, count) {
  used <- row_weights(problem) > 0
  kind <- problem$y
  if (problem$family == "cox") {
    least <- function(key, among) among & rank(replace(key, !among, Inf), ties.method = "first") <= count
    event <- problem$options$event != 0
    early <- least(problem$y, used & event)
    kind <- ifelse(least(-problem$y, used & !early), 4 - event, event + early)
  }
  turn <- order(used, kind, sample(length(kind)))
  rep_len(seq_len(count), length(turn))[order(turn)]
}

without_rows <- function(problem, held) {
  problem$options$weights <- replace(row_weights(problem), held, 0)
  problem
}
