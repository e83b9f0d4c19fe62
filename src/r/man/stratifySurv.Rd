\name{stratifySurv}
\alias{stratifySurv}
\title{Give survival times their strata}
\description{
In a Cox model of the result, each stratum has a baseline hazard of its own. Taking rows of the result
keeps their strata.
}
\usage{stratifySurv(y, strata = rep(1, nrow(y)))}
\arguments{
\item{y}{A \code{Surv} object.}
\item{strata}{A label for each row.}
}
\value{\code{y}, with the attribute \code{strata}.}
\examples{
if (requireNamespace("survival")) {
  trial <- survival::veteran
  y <- stratifySurv(survival::Surv(trial$time, trial$status), trial$celltype)
  fit <- lassogrid(trial[c("trt", "karno", "diagtime", "age", "prior")], y, family = "cox")
  coef(fit, s = 0.02)
}
}
