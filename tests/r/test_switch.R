# A script for glmnet gives the same answers with only the package and the two functions renamed.

source("common.R")

# In a process of its own, so that it sees only the package that it names.
answers_of <- function(lines) {
  script <- tempfile()
  saved <- tempfile()
  writeLines(c("pdf(NULL)", lines, sprintf("saveRDS(answers, '%s')", saved)), script)
  output <- suppressWarnings(system2(file.path(R.home("bin"), "Rscript"), script, stdout = TRUE, stderr = TRUE))
  if (!file.exists(saved)) stop(paste(output, collapse = "\n"))
  readRDS(saved)
}

library(Matrix)
original <- readLines("analysis.R")
theirs <- answers_of(original)
ours <- answers_of(gsub("glmnet(", "lassogrid(", sub("(glmnet)", "(lassogrid)", original, fixed = TRUE), fixed = TRUE))
for (family in names(theirs)) {
  for (what in names(theirs[[family]])) {
    expect_same(ours[[family]][[what]], theirs[[family]][[what]], paste(family, what), 1e-6)
  }
}
finish()
