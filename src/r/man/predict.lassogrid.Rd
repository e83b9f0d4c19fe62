\name{predict.lassogrid}
\alias{predict.lassogrid}
\alias{predict.cv.lassogrid}
\alias{coef.lassogrid}
\alias{coef.cv.lassogrid}
\alias{deviance.lassogrid}
\title{Coefficients and predictions}
\description{
Gives a path's coefficients or predictions at any \code{lambda}, or the deviance at each on its grid.
}
\usage{
\method{predict}{lassogrid}(object, newx, s = NULL,
        type = c("link", "response", "coefficients", "nonzero", "class"),
        exact = FALSE, newoffset = NULL, ...)
\method{coef}{lassogrid}(object, s = NULL, exact = FALSE, ...)
\method{predict}{cv.lassogrid}(object, newx, s = c("lambda.1se", "lambda.min"), ...)
\method{coef}{cv.lassogrid}(object, s = c("lambda.1se", "lambda.min"), ...)
\method{deviance}{lassogrid}(object, ...)
}
\arguments{
\item{object}{A result of \code{\link{lassogrid}} or \code{\link{cv.lassogrid}}.}
\item{newx}{Rows with the columns of \code{x}, in the same order. Where both have column names, they
  must agree; \code{unname(newx)} matches by position alone.}
\item{s}{Values of \code{lambda}. The default is the whole grid, or \code{"lambda.1se"} after
  cross-validation.}
\item{type}{\code{"link"} is the linear predictor, and \code{"response"} the mean, the probabilities or
  the relative risk. \code{"nonzero"} gives the numbers of the selected columns.}
\item{exact}{Between two values on the grid, the coefficients are interpolated, and beyond it they are
  those at its end. \code{TRUE} solves at \code{s} instead.}
\item{newoffset}{The offset of the new rows, if the model has one.}
\item{...}{With \code{exact}, the fit's \code{x} and \code{y} again, and any \code{weights},
  \code{offset}, \code{penalty.factor} and limits that it had. The methods for \code{cv.lassogrid}
  also pass on \code{type}, \code{exact} and \code{newoffset}.}
}
\value{
Predictions are a matrix of rows by \code{s}, or an array of rows by classes or responses by \code{s}.
Coefficients are a sparse matrix with the intercept in its first row, or a list with one for each
class or response.
}
\examples{
x <- as.matrix(mtcars[, -1])
fit <- lassogrid(x, mtcars$mpg)
predict(fit, x[1:3, ], s = c(1, 0.1))
coef(fit, s = 0, exact = TRUE, x = x, y = mtcars$mpg) # least squares
}
