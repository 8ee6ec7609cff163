"""The drop-in ``cross_val_predict``."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.model_selection import cross_val_predict as their_cross_val_predict

from outfold.core.arrays import Array
from outfold.core.outputs import Need
from outfold.core.schedule import Schedule
from outfold.metrics.classification import SCORES
from outfold.run.jobs import Job
from outfold.run.sinks import OutputSink
from outfold.sklearn import running
from outfold.sklearn.calls import Call, replaces
from outfold.sklearn.running import Unfit
from outfold.sklearn.scorers import is_single_precision


@replaces(their_cross_val_predict, "method", most_rows=0)
def cross_val_predict(call: Call) -> Any:
    """Out-of-fold predictions, as from ``sklearn.model_selection.cross_val_predict``."""
    folds = call.draw_folds()
    if isinstance(folds, Schedule):
        with suppress(Unfit):
            return _predict(call, folds)
    return their_cross_val_predict(**{**vars(call), "cv": list(folds), "groups": None})


def _predict(call: Call, folds: Schedule) -> Array:
    is_partition = folds.design.kind in ("kfold", "loo") and folds.design.repeats == 1
    if not is_partition or not _is_kept(call.estimator, call.method):
        raise Unfit
    data = running.read_data(call.estimator, call.X, call.y, None)
    need = Need() if call.method == "predict" else SCORES
    if is_single_precision([call.estimator], data) or (need.scores and data.classes is None):
        raise Unfit
    if need.scores:
        # For class scores scikit-learn fits on the classes' positions, not on their labels.
        data = running.read_data(call.estimator, call.X, data.truth, None)
    learners = running.read_learners(call.estimator, [{}])
    sink = OutputSink(folds, data, need)
    search = running.open_run(learners, data, folds, (), call.n_jobs)
    running.run(search, Job(search.roster, folds, need, sink))
    if not sink.filled.all():
        raise Unfit
    answers = sink.outputs.scores if need.scores else sink.outputs.predicted
    assert answers is not None
    ordered = np.empty_like(answers[0])
    ordered[folds.tested.rows] = answers[0]
    if call.method == "decision_function" and ordered.shape[1] == 2:
        return ordered[:, 1].copy()
    return ordered if need.scores or data.classes is None else np.unique(call.y)[ordered]


def _is_kept(estimator: Any, method: str) -> bool:
    """Whether the runner's outputs hold this method's answer."""
    scores = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    return method in ("predict", scores) and hasattr(estimator, method)
