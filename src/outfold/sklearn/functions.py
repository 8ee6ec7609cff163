"""The drop-in functions that return scores."""

from math import inf
from typing import Any

from sklearn import model_selection
from sklearn.metrics import check_scoring
from sklearn.model_selection._validation import _translate_train_sizes
from sklearn.utils import check_random_state

from outfold.core.arrays import Array
from outfold.core.tables import count_rows
from outfold.sklearn.calls import Call, replaces
from outfold.sklearn.folds import Folds, as_folds
from outfold.sklearn.trial import Sheet, Trial


def _score(call: Call, folds: Folds, **options: Any) -> Sheet:
    if not len(folds):
        raise ValueError("No fits were performed. Was the CV iterator empty?")
    return Trial(
        estimator=call.estimator,
        X=call.X,
        y=call.y,
        folds=folds,
        scorer=check_scoring(call.estimator, call.scoring, raise_exc=call.error_score == "raise"),
        error_score=call.error_score,
        n_jobs=call.n_jobs,
        pre_dispatch=call.pre_dispatch,
        **options,
    ).run()


@replaces(model_selection.cross_val_score)
def cross_val_score(call: Call) -> Array:
    """The score of each split, as from ``sklearn.model_selection.cross_val_score``."""
    sheet = _score(call, call.draw_folds())
    sheet.report_failures(call.error_score)
    return sheet.test["score"][0]


@replaces(model_selection.cross_validate, "return_train_score")
def cross_validate(call: Call) -> dict[str, Any]:
    """Scores and times per split, as from ``sklearn.model_selection.cross_validate``."""
    sheet = _score(call, call.draw_folds(), with_training=bool(call.return_train_score))
    sheet.report_failures(call.error_score)
    result = {"fit_time": sheet.fit_time[0], "score_time": sheet.score_time[0]}
    for name in sheet.test:
        result[f"test_{name}"] = sheet.test[name][0]
        if call.return_train_score:
            result[f"train_{name}"] = sheet.train[name][0]
    return result


@replaces(model_selection.validation_curve, "param_name", "param_range", most_rows=inf)
def validation_curve(call: Call) -> tuple[Array, Array]:
    """Training and test scores, as from ``sklearn.model_selection.validation_curve``."""
    candidates = [{call.param_name: value} for value in call.param_range]
    sheet = _score(call, call.draw_folds(), candidates=candidates, with_training=True)
    return sheet.train["score"], sheet.test["score"]


@replaces(model_selection.learning_curve, "train_sizes", "shuffle", "random_state", "return_times")
def learning_curve(call: Call) -> tuple[Array, ...]:
    """Sizes, training and test scores, as from ``sklearn.model_selection.learning_curve``."""
    pairs = list(call.draw_folds())
    sizes = _translate_train_sizes(call.train_sizes, len(pairs[0][0]))
    if call.shuffle:
        generator = check_random_state(call.random_state)
        pairs = [(generator.permutation(train), test) for train, test in pairs]
    shortened = ((train[:size], test) for train, test in pairs for size in sizes)
    folds = as_folds(shortened, count_rows(call.X), "learning curve")
    sheet = _score(call, folds, with_training=True)
    sheet.report_failures(call.error_score)
    columns = [sheet.train["score"], sheet.test["score"]]
    columns += [sheet.fit_time, sheet.score_time] if call.return_times else []
    return sizes, *(column.reshape(-1, len(sizes)).T for column in columns)
