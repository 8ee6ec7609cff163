"""Refit every week on the last year, and forecast each of the next seven days."""

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

import outfold as of

rng = np.random.default_rng(0)
days = pd.date_range("2022-01-01", "2024-12-31")
level = 100 + rng.normal(size=len(days)).cumsum()
sales = pd.Series(level + 8 * (days.day_of_week >= 5) + rng.normal(scale=2, size=len(days)))

# Every feature is known a week ahead.
lags = {f"lag{lag}": sales.shift(lag) for lag in (7, 8, 9, 14)}
table = pd.DataFrame(
    {"day": days, "sales": sales, "weekend": days.day_of_week >= 5, **lags}
).dropna()

plan = of.RollingOrigin(initial="1 year", horizon="7 days", window="1 year")
result = of.evaluate(Ridge(), table, "sales", time="day", cv=plan, metric=["mae", "rmse"])
print(result)
print(result.by_horizon().round(2))
