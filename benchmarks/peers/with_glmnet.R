# Time cv.glmnet on the files that benchmarks/workloads/paths.py writes.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) {
  path <- file.path(arguments[1], name)
  readBin(path, "double", file.size(path) / 8)
}
y <- read("y")
X <- matrix(read("X"), nrow = length(y))
folds <- read("folds") + 1
penalties <- read("penalties")
is_lasso <- arguments[2] == "gaussian"
workers <- as.integer(arguments[3])
forks <- workers > 1 && requireNamespace("doMC", quietly = TRUE)
if (forks) doMC::registerDoMC(workers)

seconds <- c()
while (length(seconds) < 5 && sum(seconds) < 3) {
  seconds <- c(seconds, system.time(fit <- cv.glmnet(
    X, y,
    family = arguments[2], alpha = as.numeric(is_lasso), lambda = penalties, foldid = folds,
    standardize = FALSE, parallel = forks
  ))[["elapsed"]])
}
# The binomial deviance is twice the log loss.
cat(min(seconds), format(if (is_lasso) fit$cvm else fit$cvm / 2, digits = 12))
