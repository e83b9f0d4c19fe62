\name{plot.lassogrid}
\alias{plot.lassogrid}
\alias{plot.cv.lassogrid}
\alias{print.lassogrid}
\alias{print.cv.lassogrid}
\title{Plot or print a result}
\description{
A path is drawn as a line for each coefficient, and a cross-validation as its measure with bars of one
standard error and lines at the two choices. The top axis counts the features.
}
\usage{
\method{plot}{lassogrid}(x, xvar = c("lambda", "norm", "dev"), label = FALSE, sign.lambda = -1,
     type.coef = c("coef", "2norm"), ...)
\method{plot}{cv.lassogrid}(x, sign.lambda = -1, ...)
\method{print}{lassogrid}(x, digits = max(3, getOption("digits") - 3), ...)
\method{print}{cv.lassogrid}(x, digits = max(3, getOption("digits") - 3), ...)
}
\arguments{
\item{x}{A result of \code{\link{lassogrid}} or \code{\link{cv.lassogrid}}.}
\item{xvar}{The horizontal axis: the logarithm of \code{lambda}, the coefficients' L1 norm, or the
  share of the deviance explained.}
\item{label}{Whether to write each column's number at the end of its line.}
\item{sign.lambda}{-1 puts the smallest models on the left, and 1 on the right.}
\item{type.coef}{With several classes or responses, \code{"coef"} draws a plot for each, and
  \code{"2norm"} one plot of each feature's norm over them.}
\item{digits}{Significant digits.}
\item{...}{Graphical parameters, or arguments of \code{\link{print.data.frame}}.}
}
\value{Invisibly, \code{x} from \code{plot}, and the printed table from \code{print}.}
\examples{
set.seed(1)
cv <- cv.lassogrid(as.matrix(mtcars[, -1]), mtcars$mpg)
plot(cv)
plot(cv$glmnet.fit, label = TRUE)
print(cv)
}
