"""Values from textbooks. The ridge and logistic engines' own tests hold the others."""

import numpy as np
import pandas as pd
import pytest
from oracle import reference_file
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import outfold as of


class Drift(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.next_ = y[-1] + (y[-1] - y[0]) / (len(y) - 1)
        return self

    def predict(self, X):
        return np.full(len(X), self.next_)


def test_drift_forecasts_of_google_in_2015():
    stocks = pd.read_csv(reference_file("gafa_stock.csv"))
    rows = stocks[(stocks.Symbol == "GOOG") & stocks.Date.str.startswith("2015")]
    cv = of.RollingOrigin(3)
    result = of.evaluate(Drift(), rows, "Close", time="Date", cv=cv, metric=["rmse", "mae"])
    assert result.estimates == pytest.approx({"rmse": 11.27, "mae": 7.26}, abs=0.005)


def test_quadratic_discriminant_analysis_of_iris():
    iris = pd.read_csv(reference_file("iris.csv")).drop(columns="rownames")
    result = of.evaluate(QuadraticDiscriminantAnalysis(), iris, "Species", cv=of.LeaveOneOut())
    assert result.estimate == pytest.approx(4 / 150)
