# An analysis written for glmnet. test_switch.R runs it as it is, and with the names changed.

library(glmnet)
library(survival)

answers <- list()

# Fuel use, by the elastic net, with weight left unpenalised.
x <- as.matrix(mtcars[, -1])
factors <- ifelse(colnames(x) == "wt", 0, 2)
fit <- glmnet(x, mtcars$mpg, alpha = 0.8, penalty.factor = factors, thresh = 1e-20, maxit = 1e7)
print(fit)
plot(fit, xvar = "lambda", label = TRUE)
set.seed(1)
cv <- cv.glmnet(x, mtcars$mpg, alpha = 0.8, penalty.factor = factors, lambda = fit$lambda, nfolds = 5,
                thresh = 1e-20, maxit = 1e7)
plot(cv)
answers$gaussian <- list(
  lambda = fit$lambda, cvm = cv$cvm, cvsd = cv$cvsd, chosen = c(cv$lambda.min, cv$lambda.1se),
  coef = coef(cv), predict = predict(cv, newx = x[1:5, ], s = "lambda.min"), deviance = deviance(fit),
  exact = coef(fit, s = 0.3, exact = TRUE, x = x, y = mtcars$mpg, penalty.factor = factors)
)

# Infertility, from a sparse model matrix and a factor.
x <- sparse.model.matrix(~ age + parity + education + induced * spontaneous, infert)[, -1]
y <- factor(infert$case, labels = c("control", "case"))
fit <- glmnet(x, y, family = "binomial", thresh = 1e-15, maxit = 1e7)
plot(fit, xvar = "dev")
set.seed(2)
cv <- cv.glmnet(x, y, family = "binomial", type.measure = "auc", lambda = fit$lambda, thresh = 1e-15, maxit = 1e7)
print(cv)
plot(cv)
answers$binomial <- list(
  lambda = fit$lambda, cvm = cv$cvm, cvsd = cv$cvsd, chosen = c(cv$lambda.min, cv$lambda.1se),
  coef = coef(cv, s = "lambda.min"), predict = predict(cv, x, type = "response"),
  class = predict(cv, x, s = "lambda.min", type = "class")
)

# Three species.
x <- as.matrix(iris[, 1:4])
fit <- glmnet(x, iris$Species, family = "multinomial", lambda.min.ratio = 0.01, thresh = 1e-15, maxit = 1e7)
plot(fit)
set.seed(3)
cv <- cv.glmnet(x, iris$Species, family = "multinomial", lambda = fit$lambda, thresh = 1e-15, maxit = 1e7)
plot(cv)
answers$multinomial <- list(
  lambda = fit$lambda, cvm = cv$cvm, cvsd = cv$cvsd, chosen = c(cv$lambda.min, cv$lambda.1se),
  coef = coef(cv), predict = predict(cv, x, type = "response"), class = predict(cv, x, type = "class")
)

# Cancers for each person examined.
x <- model.matrix(~ agegp + alcgp + tobgp, esoph)[, -1]
exposure <- log(esoph$ncases + esoph$ncontrols)
fit <- glmnet(x, esoph$ncases, family = "poisson", offset = exposure, thresh = 1e-15, maxit = 1e7)
plot(fit, xvar = "norm")
set.seed(4)
cv <- cv.glmnet(x, esoph$ncases, family = "poisson", offset = exposure, lambda = fit$lambda,
                thresh = 1e-15, maxit = 1e7)
plot(cv)
answers$poisson <- list(
  lambda = fit$lambda, cvm = cv$cvm, cvsd = cv$cvsd, chosen = c(cv$lambda.min, cv$lambda.1se),
  coef = coef(cv), predict = predict(cv, x, newoffset = exposure, type = "response")
)

# Survival with lung cancer.
x <- model.matrix(~ trt + celltype + karno + diagtime + age + prior, veteran)[, -1]
y <- Surv(veteran$time, veteran$status)
fit <- glmnet(x, y, family = "cox", thresh = 1e-20, maxit = 1e7)
plot(fit)
set.seed(5)
cv <- cv.glmnet(x, y, family = "cox", type.measure = "C", lambda = fit$lambda, thresh = 1e-20, maxit = 1e7)
plot(cv)
answers$cox <- list(
  lambda = fit$lambda, cvm = cv$cvm, cvsd = cv$cvsd, chosen = c(cv$lambda.min, cv$lambda.1se),
  coef = coef(cv, s = "lambda.min"), predict = predict(cv, x, type = "response")
)
