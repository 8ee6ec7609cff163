"""Training error always favours a higher degree. Cross-validation does not."""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures

import outfold as of

rng = np.random.default_rng(0)
x = rng.uniform(-1, 1, size=(60, 1))
y = np.sin(3 * x[:, 0]) + rng.normal(scale=0.3, size=60)

model = Pipeline([("poly", PolynomialFeatures()), ("fit", LinearRegression())])
selection = of.select(model, {"poly__degree": range(1, 11)}, x, y, rule="1se")

print(selection)
print(selection.to_frame().assign(training=selection.training).round(3))
selection.plot().figure.savefig("degree.png")
