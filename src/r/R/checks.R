# Checks of single arguments. Each gives the value in the type that the library reads.

refuse <- function(...) stop(..., call. = FALSE)

as_flag <- function(value, name) {
  if (!is.atomic(value) || length(value) != 1 || is.na(as.logical(value))) {
    refuse(name, " must be TRUE or FALSE")
  }
  as.logical(value)
}

as_number <- function(value, name, least, most = Inf) {
  if (!is.numeric(value) || length(value) != 1 || !isTRUE(value >= least && value <= most)) {
    refuse(name, " must be one number, from ", least, if (most < Inf) paste(" to", most) else " up")
  }
  as.double(value)
}

as_text <- function(value, name) {
  if (!is.character(value) || length(value) != 1) refuse(name, " must be one string")
  value
}

# `per` is what there must be one value for. NULL stays NULL.
as_numbers <- function(values, name, count = length(values), per = NULL) {
  if (is.null(values)) return(NULL)
  if (is.data.frame(values) || inherits(values, "Matrix")) values <- as.matrix(values)
  if (!is.numeric(values) && !is.logical(values)) {
    kind <- if (is.object(values)) paste("a", class(values)[1]) else typeof(values)
    refuse(name, " must be numeric, not ", if (is.factor(values)) "a factor" else kind)
  }
  if (length(values) != count) {
    refuse(name, " has ", length(values), " values, but needs ", count, ": one for each ", per)
  }
  refuse_missing(values, name)
  as.double(values)
}

refuse_missing <- function(values, name) {
  if (anyNA(values)) {
    refuse(name, " has a missing value at position ", (which(is.na(values))[1] - 1) %% NROW(values) + 1)
  }
}

as_nonnegative <- function(values, name, ...) {
  values <- as_numbers(values, name, ...)
  at <- which(values < 0)[1]
  if (!is.na(at)) refuse(name, "[", at, "] is ", values[at], "; it must not be negative")
  values
}

# As match.arg, but its error names the argument.
as_choice <- function(value, name, choices) {
  if (identical(value, choices)) return(choices[1])
  at <- if (is.character(value) && length(value) == 1) pmatch(value, choices) else NA
  if (is.na(at)) refuse(name, " must be one of ", toString(dQuote(choices, FALSE)))
  choices[at]
}

# `meant` has the right name for some wrong ones.
refuse_others <- function(given, known = character(), what = "argument", meant = character()) {
  given <- if (is.null(names(given))) character(length(given)) else names(given)
  unknown <- setdiff(given, known)
  if (length(unknown)) {
    meant <- meant[names(meant) %in% unknown]
    refuse("lassogrid has no ", what, " ", toString(ifelse(nzchar(unknown), unknown, "without a name")),
           if (length(meant)) paste(" here; use", toString(meant)))
  }
}

# A matrix of doubles or a dgCMatrix, which is not copied if it is one already.
as_features <- function(x, name) {
  if (inherits(x, "sparseMatrix")) {
    if (!inherits(x, "dgCMatrix")) {
      for (kind in c("dMatrix", "generalMatrix", "CsparseMatrix")) x <- methods::as(x, kind)
    }
    methods::validObject(x)
    return(x)
  }
  if (is.data.frame(x)) {
    text <- names(x)[!vapply(x, function(column) is.numeric(column) || is.logical(column), NA)]
    if (length(text)) refuse("column ", text[1], " of ", name, " is not numeric; use model.matrix")
  }
  if (is.data.frame(x) || inherits(x, "Matrix")) x <- as.matrix(x)
  if (!is.matrix(x) || !(is.numeric(x) || is.logical(x))) {
    refuse(name, " must be a numeric matrix, a sparse Matrix or a data frame of numbers")
  }
  if (!is.double(x)) storage.mode(x) <- "double"
  x
}
