"""Which estimators the runner fits exactly as scikit-learn's own loop would."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

from sklearn import get_config

from outfold.core.learner import classifies, parts_of

# Other classes may draw from a global generator, keep state between fits or read the index of y.
_LIBRARIES = ("sklearn", "lightgbm", "xgboost")

# When a class with ``random_state=None`` gives the same fit whatever the global generator holds.
_REPEATABLE: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(
        ("Ridge", "RidgeClassifier", "LogisticRegression"),
        lambda model: model.solver not in ("sag", "saga", "liblinear"),
    ),
    **dict.fromkeys(("Lasso", "ElasticNet"), lambda model: model.selection == "cyclic"),
    **dict.fromkeys(("SVC", "NuSVC"), lambda model: model.probability is not True),
    **dict.fromkeys(("SVR", "NuSVR"), lambda model: True),
    "PCA": lambda model: model.svd_solver in ("full", "covariance_eigh"),
    "TargetEncoder": lambda model: (
        not model.shuffle if isinstance(model.cv, Integral) else not _holds_something_random(model)
    ),
    "DummyClassifier": lambda model: model.strategy not in ("stratified", "uniform"),
}


def is_reproducible(estimator: Any) -> bool:
    """Whether every fit depends on its rows alone, so that fits may be shared and reordered."""
    if library_of(estimator) not in _LIBRARIES or get_config()["array_api_dispatch"]:
        return False
    if not hasattr(estimator, "get_params"):
        return False
    parts = list(parts_of(estimator))
    seeded = {id(member) for part in parts for member in _seeded_by(part)}
    is_sound = all(_is_known(part) and (id(part) in seeded or _repeats(part)) for part in parts)
    return is_sound and classifies(estimator) is not None


def library_of(part: Any) -> str:
    return type(part).__module__.partition(".")[0]


def _is_known(part: Any) -> bool:
    return library_of(part) in _LIBRARIES and not hasattr(part, "_skl_callbacks")


def _seeded_by(part: Any) -> Iterable[Any]:
    """Forests, bagging and AdaBoost seed their members from their own ``random_state``."""
    return parts_of(getattr(part, "estimator", None)) if hasattr(part, "_make_estimator") else ()


def _repeats(part: Any) -> bool:
    if library_of(part) != "sklearn":
        return True  # The boosters have a fixed seed of their own.
    # A deprecated random_state that is left alone holds a text.
    if isinstance(getattr(part, "random_state", 0), str | None):
        repeats = _REPEATABLE.get(type(part).__name__)
        return repeats is not None and repeats(part)
    return not _holds_something_random(part)


def _holds_something_random(part: Any) -> bool:
    cv, function = getattr(part, "cv", None), getattr(part, "score_func", None)
    shuffles = getattr(cv, "random_state", 0) is None and getattr(cv, "shuffle", True)
    return shuffles or getattr(function, "__name__", "").startswith("mutual_info")
