"""Picking genes first makes noise look predictable. Pick them inside the folds."""

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

import outfold as of

rng = np.random.default_rng(0)
genes, tumour = rng.normal(size=(60, 5000)), np.arange(60) % 2  # No gene says anything.

picked = SelectKBest(k=20).fit_transform(genes, tumour)
print("Picked first:", of.evaluate(LogisticRegression(), picked, tumour).interval())
print(of.audit(None, picked, tumour)[0])

model = Pipeline([("pick", SelectKBest()), ("fit", LogisticRegression())])
tuned = of.Tuned(model, {"pick__k": [5, 20, 100]})
print("Picked inside the folds:", of.evaluate(tuned, genes, tumour, cv=5).interval())
