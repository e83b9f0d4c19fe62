# Each family's y, as the library's y and options.

# In the order of lassogrid_family, but for the last.
families <- c("gaussian", "binomial", "poisson", "multinomial", "cox", "mgaussian")

is_gaussian <- function(family) family %in% c("gaussian", "mgaussian")

read_family <- function(family) {
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) return(as_choice(family, "family", families))
  links <- c(gaussian = "identity", binomial = "logit", poisson = "log")
  if (!identical(unname(links[family$family]), family$link)) {
    refuse("family ", family$family, " with the ", family$link, " link is not supported")
  }
  family$family
}

# A list of y, the names of its `classes` or `outputs`, each row's `trials`, and any `options`.
read_response <- function(y, family) {
  if (is.data.frame(y)) y <- if (ncol(y) == 1) y[[1]] else as.matrix(y)
  if (inherits(y, "Matrix")) y <- as.matrix(y)
  if (family == "cox") return(read_times(y))
  if (inherits(y, "Surv")) refuse("y is a Surv object, which needs family = \"cox\"")
  if (family == "binomial" && are_proportions(y)) return(list(y = as.double(y), classes = c("0", "1")))
  if (family %in% c("binomial", "multinomial")) {
    return(if (NCOL(y) == 1) read_labels(y, family) else read_counts(y, family))
  }
  if (family == "mgaussian") {
    outputs <- if (is.null(colnames(y))) paste0("y", seq_len(NCOL(y))) else colnames(y)
    return(list(y = matrix(as_numbers(y, "y"), NROW(y)), outputs = outputs))
  }
  if (NCOL(y) != 1) refuse("y has ", NCOL(y), " columns; only family \"mgaussian\" takes several")
  list(y = as_numbers(y, "y"))
}

# Two values are labels.
are_proportions <- function(y) {
  is.numeric(y) && NCOL(y) == 1 && isTRUE(all(y >= 0 & y <= 1)) && length(unique(y)) > 2
}

read_labels <- function(y, family) {
  refuse_missing(y, "y")
  y <- factor(y)
  count <- nlevels(y)
  if (count < 2 || (count > 2 && family == "binomial")) {
    refuse("y has ", count, if (count < 2) " class" else " classes", ", but family \"", family,
           "\" needs two", if (family == "multinomial") " or more")
  }
  list(y = as.double(y) - 1, classes = levels(y), outputs = if (family == "multinomial") levels(y))
}

read_counts <- function(y, family) {
  classes <- if (is.null(colnames(y))) as.character(seq_len(ncol(y))) else colnames(y)
  counts <- matrix(as_nonnegative(y, "y"), nrow(y))
  trials <- rowSums(counts)
  if (family == "binomial") {
    if (ncol(y) != 2) refuse("y has ", ncol(y), " columns, but binomial counts have two")
    return(list(y = ifelse(trials > 0, counts[, 2] / trials, 0), classes = classes, trials = trials))
  }
  mixed <- which(rowSums(counts > 0) > 1)
  if (length(mixed)) {
    refuse("row ", mixed[1], " of y has counts in several classes; ",
           "give a row for each class, with its count in weights")
  }
  list(y = max.col(counts, "first") - 1, classes = classes, outputs = classes, trials = trials)
}

read_times <- function(y) {
  if (inherits(y, "Surv") && !attr(y, "type") %in% c("right", "counting")) {
    refuse("y is a Surv object of type ", attr(y, "type"), "; it must be right or counting")
  }
  has_start <- all(c("start", "stop") %in% colnames(y))
  if (!is.matrix(y) || !all(c(if (!has_start) "time", "status") %in% colnames(y))) {
    refuse("y must be a Surv object, or a matrix with the columns time and status")
  }
  column <- function(name) as_numbers(unclass(y)[, name], paste("the", name, "of y"))
  list(y = column(if (has_start) "stop" else "time"),
       options = list(event = column("status"), start = if (has_start) column("start"),
                      strata = read_strata(attr(y, "strata"), nrow(y))))
}

read_strata <- function(strata, rows) {
  if (is.null(strata)) return(NULL)
  refuse_missing(strata, "strata")
  as.integer(as_numbers(as.integer(factor(strata)), "strata", rows, "row of y"))
}

stratifySurv <- function(y, strata = rep(1, nrow(y))) {
  if (!inherits(y, "Surv")) refuse("y must be a Surv object")
  read_strata(strata, nrow(y))
  structure(y, strata = strata, class = c("lassogrid.strata", "stratifySurv", "Surv"))
}

`[.lassogrid.strata` <- function(x, i, j, drop = FALSE) {
  plain <- structure(x, strata = NULL, class = "Surv")
  if (missing(i)) i <- seq_len(nrow(x))
  if (!missing(j)) return(plain[i, j, drop = missing(drop) || drop])
  stratifySurv(plain[i], attr(x, "strata")[i])
}
