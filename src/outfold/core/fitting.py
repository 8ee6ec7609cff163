"""Fit one estimator on some rows, and read its answers in the form that engines give."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from outfold.core.arrays import Array, RowSets
from outfold.core.data import Dataset
from outfold.core.engine import is_exactly
from outfold.core.errors import OutfoldError
from outfold.core.last_step import fit_last, ready_for
from outfold.core.outputs import Need, Outputs
from outfold.core.steps import steps_of, transformed, with_last_step
from outfold.core.stopping import StoppingSet, part_for_stopping
from outfold.core.tables import snapshot
from outfold.core.training import Training

# The decision score of a class that the model never saw.
UNSEEN_SCORE = -1e300
_IMMUTABLE = frozenset({type(None), bool, int, float, str})
_TREES = ("TreeClassifier", "TreesClassifier", "ForestClassifier")
_BAYES = ("BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB")
# Classifiers whose prediction is the class with the top score, under their modules.
_TOP_SCORERS = {
    name: module
    for module, names in {
        "sklearn.discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
        "sklearn.ensemble": "ExtraTreesClassifier RandomForestClassifier "
        "GradientBoostingClassifier HistGradientBoostingClassifier",
        "sklearn.linear_model": "LogisticRegression RidgeClassifier",
        "sklearn.naive_bayes": " ".join(_BAYES),
        "sklearn.neighbors": "KNeighborsClassifier",
        "sklearn.neural_network": "MLPClassifier",
        "sklearn.svm": "LinearSVC",
        "sklearn.tree": "DecisionTreeClassifier ExtraTreeClassifier",
        "lightgbm": "LGBMClassifier",
        "xgboost": "XGBClassifier",
    }.items()
    for name in names.split()
}


@contextmanager
def prechecked() -> Iterator[None]:
    """Parameters were checked when the learner was made, and row data is routed by name here."""
    with config_context(skip_parameter_validation=True, enable_metadata_routing=False):
        yield


def fresh(estimator: Any) -> Any:
    """A copy of an unfitted estimator, at a fraction of the cost of ``clone``."""
    kind = type(estimator)
    if kind in _IMMUTABLE or kind.__name__ == "FrozenEstimator":
        return estimator
    if kind in (list, tuple):
        return kind(map(fresh, estimator))
    if not (isinstance(estimator, BaseEstimator) and kind.__module__.startswith("sklearn.")):
        return copy.deepcopy(estimator)
    twin = object.__new__(kind)
    vars(twin).update({name: fresh(value) for name, value in vars(estimator).items()})
    return twin


def fit_rows(estimator: Any, data: Dataset, rows: Array) -> Any:
    """A copy of ``estimator`` fitted on ``rows``."""
    model = fresh(estimator)
    *earlier, last = steps_of(model)
    rows, held = part_for_stopping(last, data, rows) or (rows, None)
    if earlier and held is None and model.memory is not None:
        earlier, last = [], model  # Only its own fit uses its cache.
    training = Training.of(data, rows)
    if is_pairwise(estimator, data):
        training = replace(training, X=_columns(training.X, rows))
    # A pipeline's own fit would neither transform a stopping set, nor carry weights, groups and
    # times past a sampler.
    for step in earlier:
        training = training.through(step)
    stopping = None
    if held is not None:
        stopping = StoppingSet(
            transformed(data.take(held), earlier), data.y[held], data.weights_of(held)
        )
    fitted = fit_last(last, training, stopping)
    return model if fitted is last else with_last_step(model, fitted)


def final_step(estimator: Any) -> Any:
    steps = getattr(estimator, "steps", None)
    return final_step(steps[-1][1]) if steps else estimator


def is_pairwise(estimator: Any, data: Dataset) -> bool:
    """Whether ``X`` is a precomputed kernel or distance, to be cut on both axes."""
    is_square = getattr(data.X, "shape", None) == (data.n, data.n)
    has_tags = hasattr(estimator, "__sklearn_tags__")
    return is_square and has_tags and get_tags(estimator).input_tags.pairwise


def _columns(X: Any, rows: Array) -> Any:
    return X.iloc[:, rows] if hasattr(X, "iloc") else X[:, rows]


def answer(model: Any, data: Dataset, train: Array, tested: RowSets, need: Need) -> Outputs:
    """The outputs of one fitted model on the cells of one split."""

    def features(rows: Array) -> Any:
        return _columns(data.take(rows), train) if is_pairwise(model, data) else data.take(rows)

    outputs = respond(model, features(tested.rows), data, need)
    if not need.probes:
        return outputs
    cells = [tested[cell] for cell in range(len(tested))]
    probed = [
        [probe(model, features(rows), data.y[rows], data.weights_of(rows)) for probe in need.probes]
        for rows in cells
    ]
    return Outputs(outputs.predicted, outputs.scores, probed=np.array([probed], dtype=float))


def respond(model: Any, X: Any, data: Dataset, need: Need, **options: Any) -> Outputs:
    """The predictions and class scores of one fitted model on ``X``, with its own ``options``."""
    *earlier, model = steps_of(model)
    X, unchecked = ready_for(model, transformed(X, earlier))
    options |= unchecked
    scores = predicted = None
    follows = need.predicted and need.scores and _predicts_top_score(model)
    if need.scores:
        # A wrapped pipeline may overwrite its input, which is needed again below.
        own = snapshot(X) if need.predicted and not follows else X
        scores = _class_scores(model, own, data, options)[None]
        predicted = _top_classes(model, scores) if follows else None
    if need.predicted and predicted is None:
        predicted = as_predicted(model.predict(X, **options), data)[None]
    return Outputs(predicted, scores)


def _class_scores(model: Any, X: Any, data: Dataset, options: dict[str, Any]) -> Array:
    probabilities = hasattr(model, "predict_proba")
    if is_exactly(model, "sklearn.naive_bayes", *_BAYES):
        # Its own predict_proba spends longer on normalising than on the model.
        logs = np.ascontiguousarray(model.predict_joint_log_proba(X).T)
        odds = np.exp(logs - logs.max(axis=0))
        raw = (odds / odds.sum(axis=0)).T
    else:
        raw = (model.predict_proba if probabilities else model.decision_function)(X, **options)
    return as_scores(raw, getattr(model, "classes_", None), data, probabilities)


def _predicts_top_score(model: Any) -> bool:
    if is_exactly(model, "sklearn.svm", "SVC", "NuSVC"):
        return len(model.classes_) == 2 and not hasattr(model, "predict_proba")
    module = _TOP_SCORERS.get(name := type(model).__name__)
    is_known = module is not None and is_exactly(model, module, name)
    return is_known and not callable(getattr(model, "objective", None))


def _top_classes(model: Any, scores: Array) -> Array | None:
    """The class of each top score; None if only ``predict`` can tell how it breaks some tie."""
    if not type(model).__name__.endswith(_TREES):
        by_class = np.ascontiguousarray(scores[0].T)  # NumPy reduces short rows slowly.
        top = by_class.max(axis=0)
        if np.isnan(top).any() or np.count_nonzero(by_class >= top - 1e-6) != len(top):
            return None
    return scores.argmax(axis=-1)


def as_predicted(raw: Any, data: Dataset) -> Array:
    """What ``predict`` returned, in the form of ``data.truth``."""
    values = np.asarray(raw)
    values = values.reshape(len(values), *data.truth.shape[1:])
    if data.classes is None:
        return values.astype(np.float64, copy=False)
    return class_positions(values, data.classes)


def class_positions(labels: Array, classes: Array) -> Array:
    positions = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
    strange = classes[positions] != labels
    if strange.any():
        raise OutfoldError(f"It predicted {labels[strange].flat[0]}, which is no class of y.")
    return positions


def as_scores(raw: Any, seen: Any, data: Dataset, probabilities: bool) -> Array:
    """Class scores over the whole class list, from a model that saw the classes ``seen``."""
    assert data.classes is not None
    scores = np.asarray(raw, dtype=np.float64)
    if scores.ndim == 1:
        scores = np.column_stack([1 - scores if probabilities else -scores, scores])
    if seen is None or np.array_equal(seen, data.classes):
        return scores.reshape(len(scores), len(data.classes))
    widened = np.full((len(scores), len(data.classes)), 0.0 if probabilities else UNSEEN_SCORE)
    widened[:, class_positions(np.asarray(seen), data.classes)] = scores[:, : len(seen)]
    return widened


def has_scores(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
