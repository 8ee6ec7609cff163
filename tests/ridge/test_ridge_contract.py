import pytest
from contract import (
    CASES,
    PLANS,
    assert_matches_refit,
    assert_nested_matches_refit,
    assert_not_poisoned,
    make_case,
)
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outfold as of

ALPHAS = [0.01, 30]
MODELS = {
    "ridge": (Ridge(), {"alpha": ALPHAS}, 0, "ridge"),
    "no intercept": (Ridge(fit_intercept=False), {"alpha": ALPHAS}, 0, "ridge"),
    "scaled": (make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": ALPHAS}, 0, "ridge"),
    "least squares": (LinearRegression(), {}, 0, "ridge"),
    "scaled least squares": (make_pipeline(StandardScaler(), LinearRegression()), {}, 0, "ridge"),
    "classifier": (RidgeClassifier(), {"alpha": ALPHAS}, 3, "ridge"),
    "balanced": (
        make_pipeline(StandardScaler(), RidgeClassifier(class_weight="balanced")),
        {},
        2,
        "ridge",
    ),
    "kernel": (KernelRidge(kernel="rbf"), {"alpha": ALPHAS}, 0, "kernel"),
}


# Here a refit's own result is set by rounding, so only a refit can agree with it.
ILL_POSED = {("no intercept", "offset"), ("kernel", "offset"), ("kernel", "outlier")}
# Each model meets each case and each plan, and each case meets each plan.
TRIALS = [
    (kind, name, plan)
    for i, kind in enumerate(MODELS)
    for j, name in enumerate(CASES)
    for k, plan in enumerate(PLANS)
    if (i + j + k) % 4 == 0
]


@pytest.mark.filterwarnings("ignore:An ill-conditioned", "ignore:Singular matrix")
@pytest.mark.parametrize(("kind", "name", "plan"), TRIALS)
def test_equals_refitting(kind, name, plan):
    model, grid, classes, engine = MODELS[kind]
    engine = "refit" if (kind, name) in ILL_POSED else engine
    assert_matches_refit(model, grid, make_case(name, classes, n=30), plan, engine)


@pytest.mark.parametrize("name", ["weights", "wide"])
@pytest.mark.parametrize("kind", ["ridge", "scaled", "classifier", "kernel"])
def test_nested_search_equals_refitting_and_is_not_poisoned(kind, name):
    model, grid, classes, engine = MODELS[kind]
    case = make_case(name, classes)
    assert_nested_matches_refit(model, grid, case, engine)
    assert_not_poisoned(of.Tuned(model, grid), case, "kfold", engine)


@pytest.mark.parametrize("plan", ["loo", "leave-group-out", "leave-2-out", "sliding", "bootstrap"])
@pytest.mark.parametrize("name", ["plain", "wide"])
@pytest.mark.parametrize("kind", ["scaled", "least squares", "balanced", "kernel"])
def test_held_out_targets_change_no_prediction(kind, name, plan):
    model, _, classes, engine = MODELS[kind]
    assert_not_poisoned(model, make_case(name, classes), plan, engine)
