# Writes the files beside it: Rscript make.R
library(mda)
library(rrcov)
set.seed(1)
centres <- matrix(c(0, 0, 0, 5, 5, 1, 5, 0, 0, 0, 5, 2), 4, byrow = TRUE)
part <- rep(1:4, c(45, 30, 35, 50))
x <- round(centres[part, ] + matrix(rnorm(480), 160) %*% matrix(c(1, .3, 0, 0, 1, .4, 0, 0, 1), 3), 3)
rows <- data.frame(x = x, y = factor(c("a", "a", "b", "b")[part]))
fit <- mda(y ~ ., rows, subclasses = 2, iter = 200, eps = 1e-10)
write.csv(cbind(rows, mda = signif(predict(fit, rows, type = "posterior")[, "a"], 6)), "mda.csv", row.names = FALSE)

y <- rep(1:2, each = 100)
x <- matrix(rnorm(600), 200) + 1.5 * y + 3
slips <- seq(5, 200, 10)
x[cbind(slips, slips %% 3 + 1)] <- 10 * x[cbind(slips, slips %% 3 + 1)]
rows <- data.frame(x = round(x, 3), y = y)
fit <- Linda(rows[1:3], factor(y))
write.csv(cbind(rows, slip = 1:200 %in% slips, linda = predict(fit, rows[1:3])@classification), "linda.csv", row.names = FALSE)
