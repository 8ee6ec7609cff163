"""Real fits on one split, which show whether the estimator converges on this data."""

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from outfold.core.data import Dataset
from outfold.core.fitting import final_step, fit_rows
from outfold.core.rounds import Round
from outfold.engines.threads import one_thread


@dataclass(eq=False)
class Pilot:
    """``estimators`` come in order of rising C. ``fitted`` keeps the fits made, by position."""

    estimators: list[Any]
    data: Dataset
    round: Round
    split: int
    fitted: dict[int, Any] = field(default_factory=dict)

    def count_converging(self) -> int:
        """How many of the estimators converge, given that a weaker penalty is harder."""
        last = len(self.estimators) - 1
        if self.effort(last) < 1:
            return last + 1
        return bisect_left(range(last), 1.0, key=self.effort)

    def effort(self, position: int) -> float:
        """The share of ``max_iter`` that a fit takes."""
        most = self.model(position).max_iter
        return self.iterations(position) / most if most else 1.0

    def iterations(self, position: int) -> int:
        return int(np.max(self.model(position).n_iter_))

    def model(self, position: int) -> Any:
        if position not in self.fitted:
            train = self.round.train(self.split)
            # Each of the solver's iterations calls on both NumPy's threads and SciPy's.
            with one_thread():
                self.fitted[position] = fit_rows(self.estimators[position], self.data, train)
        return final_step(self.fitted[position])
