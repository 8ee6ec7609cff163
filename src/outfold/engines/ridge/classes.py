"""From the regressions of ``RidgeClassifier`` on signs to its classes and scores."""

from typing import Any

import numpy as np

from outfold.core.arrays import Array
from outfold.core.engine import Block, Request
from outfold.core.outputs import Outputs
from outfold.engines.gram.predict import rows_per_split
from outfold.engines.kernel.dual import Answer

_UNSEEN = -1e300
_TIE = 1e-9


def class_outputs(answer: Answer, counts: Array, request: Request, model: Any) -> Block:
    """``counts`` holds each training set's number of rows in each class."""
    tested, scores, is_seen = rows_per_split(request), answer.predicted, counts > 0
    doubtful = answer.doubtful | (is_seen.sum(axis=1) < 2)
    if isinstance(model.class_weight, dict):
        # A weight for a class that is absent may be an error, which a refit will raise.
        doubtful |= ~is_seen.all(axis=1)
    if scores.shape[2] == 1:
        predicted, is_tied = (scores[..., 0] > 0).astype(np.intp), np.abs(scores[..., 0]) < _TIE
        scores = np.concatenate([-scores, scores], axis=2) if request.need.scores else scores
    else:
        if not is_seen.all():
            scores = np.where(np.repeat(is_seen, tested.sizes, axis=0), scores, _UNSEEN)
        best = scores.max(axis=2, keepdims=True)
        is_best = scores > best - _TIE
        predicted, is_tied = is_best.argmax(axis=2), np.count_nonzero(is_best, axis=2) > 1
    # Rounding decides a tie, so only a refit gives the class that the model would.
    doubtful |= np.logical_or.reduceat(is_tied, tested.offsets[:-1], axis=1)
    return Block(Outputs(predicted, scores if request.need.scores else None), doubtful)
