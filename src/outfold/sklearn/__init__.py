"""Drop-in replacements for scikit-learn's cross-validation and searches: the same answers, sooner.

>>> from sklearn.datasets import load_diabetes
>>> from sklearn.linear_model import Ridge
>>> X, y = load_diabetes(return_X_y=True)
>>> GridSearchCV(Ridge(), {"alpha": [0.1, 1, 10]}).fit(X, y).best_params_
{'alpha': 0.1}
"""

from outfold.sklearn.functions import (
    cross_val_score,
    cross_validate,
    learning_curve,
    validation_curve,
)
from outfold.sklearn.predictions import cross_val_predict
from outfold.sklearn.search import GridSearchCV, RandomizedSearchCV

__all__ = [
    "GridSearchCV",
    "RandomizedSearchCV",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "learning_curve",
    "validation_curve",
]
