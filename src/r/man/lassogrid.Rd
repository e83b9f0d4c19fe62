\name{lassogrid}
\alias{lassogrid}
\alias{lassogrid-package}
\title{Fit a lasso, elastic-net or ridge path}
\description{
Fits a penalised regression at each of many values of \code{lambda}, and bounds how far each model is
from the optimum by a duality gap. The arguments and the result follow \pkg{glmnet}'s.
}
\usage{
lassogrid(x, y,
          family = c("gaussian", "binomial", "poisson", "multinomial", "cox", "mgaussian"),
          weights = NULL, offset = NULL, alpha = 1, nlambda = 100,
          lambda.min.ratio = NULL, lambda = NULL, standardize = TRUE, intercept = TRUE,
          thresh = 1e-7, dfmax = NULL, pmax = NULL, exclude = NULL,
          penalty.factor = NULL, lower.limits = -Inf, upper.limits = Inf, maxit = 1e5,
          standardize.response = FALSE, type.multinomial = c("ungrouped", "grouped"),
          relax = FALSE, trace.it = 0, cox.ties = c("breslow", "efron"), control = list(),
          device = getOption("lassogrid.device", "auto"),
          threads = getOption("lassogrid.threads", 0), ...)
}
\arguments{
\item{x}{A row for each observation. A matrix of doubles or a \code{dgCMatrix} is read in place.
  Other numeric matrices and data frames are converted first.}
\item{y}{Numbers for \code{"gaussian"} and \code{"poisson"}, and a matrix of them for \code{"mgaussian"}.
  For \code{"binomial"}, a factor whose second level is the event, labels that \code{factor} can
  sort, proportions, or two columns of counts. For \code{"multinomial"}, a factor, labels, or a matrix with one
  positive count in each row. For \code{"cox"}, a \code{Surv} object of type right or counting,
  perhaps from \code{\link{stratifySurv}}, or a matrix with the columns \code{time} and \code{status}.}
\item{family}{A name, or one of \code{gaussian()}, \code{binomial()} and \code{poisson()} with its
  default link.}
\item{weights}{A weight of 0 or more for each row.}
\item{offset}{Added to the linear predictor: a value for each row, and for each class or response.}
\item{alpha}{From 0 for ridge to 1 for the lasso.}
\item{nlambda}{The length of the automatic grid, before it is cut short.}
\item{lambda.min.ratio}{The grid's last value over its first: by default 1e-4, or 0.01 with fewer
  rows than columns.}
\item{lambda}{A grid in place of the automatic one. It is sorted to fall, and may hold 0.}
\item{standardize}{Whether to penalise each coefficient in units of its column's standard deviation.
  The result is always in the units of \code{x}.}
\item{intercept}{Whether to fit one. A Cox model has none.}
\item{thresh}{The solver aims at a relative gap of \code{10 * thresh}, but at most 1e-6, and at least
  1e-12 (1e-10 for Cox). A gap over 1e-6 gives a warning.}
\item{dfmax}{The automatic grid ends at the first model with more features than this.}
\item{pmax}{The path ends, with a warning, before more features than this have entered. The default
  is \code{2 * dfmax + 20}.}
\item{exclude}{The numbers of columns to leave out, or a function of \code{x}, \code{y} and
  \code{weights} that gives them.}
\item{penalty.factor}{A multiplier of each column's penalty: 0 for none, and \code{Inf} to exclude it.
  The factors are rescaled to a mean of 1.}
\item{lower.limits, upper.limits}{Bounds on the coefficients that include 0: one value, or one for
  each column. They are not supported for \code{"mgaussian"} or the grouped multinomial.}
\item{maxit}{The most iterations for one \code{lambda}.}
\item{standardize.response}{For \code{"mgaussian"}, whether to scale each response to a variance of 1.}
\item{type.multinomial}{With \code{"grouped"}, a feature enters for all classes at once.}
\item{relax}{Only \code{FALSE} is supported.}
\item{trace.it}{1 shows a progress bar.}
\item{cox.ties}{The approximation for tied times.}
\item{control}{A list that may set \code{thresh}, \code{dfmax}, \code{pmax}, \code{maxit} and
  \code{trace.it}; the rules under Details; and \code{eps}, the least \code{lambda.min.ratio} (1e-6).}
\item{device}{\code{"auto"} takes a GPU if there is one and the job is large enough to gain by it.
  The others are \code{"cpu"}, \code{"cuda"} and \code{"cuda:N"}.}
\item{threads}{0 means one for each processor that R may use.}
\item{...}{Any other argument is refused by name.}
}
\details{
Each model minimises half the mean deviance plus
\deqn{\lambda \sum_j f_j (\alpha |\beta_j| + (1 - \alpha) \beta_j^2 / 2),}{lambda * sum(f * (alpha * abs(beta) + (1 - alpha) * beta^2 / 2)),}
where \eqn{f} holds the penalty factors. As in \pkg{glmnet}, \code{family = "gaussian"} divides the
ridge term by the standard deviation of \code{y}, and \code{family = gaussian()} does not.

After \code{mnlam} (5) models, the automatic grid ends once the share of the deviance explained passes
\code{devmax} (0.999), or gains less than about \code{fdev} (1e-5).
\code{control = list(fdev = 0, devmax = 1)} keeps the whole grid.

A fit can be interrupted, and obeys \code{\link{setTimeLimit}}.
}
\value{
A list of class \code{"lassogrid"}, with these among its fields.
\item{lambda}{The grid.}
\item{a0, beta}{The intercepts, and a sparse matrix of features by \code{lambda}. With several classes
  or responses, \code{a0} has a row and \code{beta} a matrix for each.}
\item{df}{The number of features in each model.}
\item{dev.ratio, nulldev}{The share of the null deviance that each model explains, and that deviance.}
\item{gap}{Each model's duality gap over its objective.}
\item{device}{Where it was solved.}
}
\seealso{\code{\link{cv.lassogrid}}, \code{\link{predict.lassogrid}}, \code{\link{plot.lassogrid}}}
\examples{
x <- as.matrix(mtcars[, -1])
fit <- lassogrid(x, mtcars$mpg)
coef(fit, s = 0.5)
max(fit$gap)

# Weight is unpenalised.
lassogrid(x, mtcars$mpg, alpha = 0.5, nlambda = 5, penalty.factor = colnames(x) != "wt")

species <- lassogrid(iris[, 1:4], iris$Species, family = "multinomial")
predict(species, iris[c(1, 51, 101), 1:4], s = 0.01, type = "class")
}
