\name{cv.lassogrid}
\alias{cv.lassogrid}
\title{Choose lambda by cross-validation}
\description{
Fits the path on all the rows, and measures each \code{lambda} on rows that were held out.
}
\usage{
cv.lassogrid(x, y, weights = NULL, offset = NULL, lambda = NULL,
             type.measure = c("default", "mse", "deviance", "class", "auc", "mae", "C"),
             nfolds = 10, foldid = NULL, alignment = c("lambda", "fraction"),
             grouped = TRUE, keep = FALSE, parallel = TRUE, ...)
}
\arguments{
\item{x, y, weights, offset, lambda}{As for \code{\link{lassogrid}}.}
\item{type.measure}{The deviance by default, which for the Gaussian is the squared error.
  \code{"class"} is the share misclassified, \code{"auc"} is for the binomial, and \code{"C"} is
  Harrell's concordance for Cox.}
\item{nfolds}{The number of folds. After the same \code{set.seed}, they are those of \code{cv.glmnet}.
  If \code{"auc"} or \code{"C"} cannot be scored in one of those, they are drawn again, stratified by
  class or by event.}
\item{foldid}{Each row's fold, in place of random ones. For \code{"auc"} each fold needs both classes,
  and for \code{"C"} an event while another row is at risk.}
\item{alignment}{Only \code{"lambda"} is supported.}
\item{grouped}{The standard error is that between folds. \code{FALSE}, for that between rows, is
  supported only where each row is a fold, and not for Cox.}
\item{keep}{Whether to keep each row's held-out linear predictors. The folds are then solved twice.}
\item{parallel}{\code{FALSE} makes the default of \code{threads} 1. No back end has to be registered.}
\item{...}{More arguments of \code{\link{lassogrid}}, such as \code{family} and \code{alpha}.
  \code{exclude} cannot be a function.}
}
\details{
Every fold is solved at the \code{lambda} of the whole path. Unless it is given \code{lambda},
\code{cv.glmnet} lays a grid for each fold and interpolates, so its curve differs slightly.
}
\value{
A list of class \code{"cv.lassogrid"}, with these among its fields.
\item{lambda, nzero}{The grid, and the number of features at each value.}
\item{cvm, cvsd, cvlo, cvup}{The measure, its standard error, and the measure less and plus that.}
\item{lambda.min, lambda.1se}{The best \code{lambda}, and the largest within a standard error of it.}
\item{index}{The places of those two in the grid.}
\item{glmnet.fit}{The result of \code{\link{lassogrid}} on all the rows.}
\item{fit.preval, foldid}{With \code{keep}, the held-out linear predictors and the folds.}
}
\seealso{\code{\link{predict.cv.lassogrid}}, \code{\link{plot.cv.lassogrid}}}
\examples{
set.seed(1)
x <- rsparsematrix(300, 50, density = 0.3)
y <- factor(x[, 1] - x[, 2] + rnorm(300, sd = 0.5) > 0, labels = c("no", "yes"))
cv <- cv.lassogrid(x, y, family = "binomial", type.measure = "auc")
cv
predict(cv, x[1:3, ], s = "lambda.min", type = "response")
}
