"""Lassos and elastic nets on the same features, whatever their penalties."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from outfold.core.data import Dataset
from outfold.core.engine import Block, Family, Request
from outfold.core.fitting import final_step
from outfold.core.rounds import HeldOut, Partition
from outfold.engines.gram import Design, TrainingSets, read_chain
from outfold.engines.lasso.path import Ladder
from outfold.engines.lasso.problem import Settings
from outfold.engines.lasso.rows import Columns
from outfold.engines.lasso.tall import Tall
from outfold.engines.lasso.wide import Wide
from outfold.engines.threads import one_thread

_STEP_VALUES = 4_000_000
# A Gram matrix of up to this many columns costs less than the calls of a few fits.
_NARROW = 150
_LEAST_WIDE_MEMBERS = 5


class LassoFamily(Family):
    def __init__(self, estimators: Sequence[Any], data: Dataset) -> None:
        super().__init__(estimators, data)
        chain = read_chain(estimators[0])
        assert chain is not None
        self.chain, self.models = chain, [final_step(estimator) for estimator in estimators]
        self._summed: Partition | None = None

    @property
    def is_dear(self) -> bool:  # type: ignore[override]
        return not self._is_tall

    def declines(self, request: Request) -> str | None:
        return None if self._repays(request) else "so few fits are as quick to make one by one"

    def step(self, request: Request) -> int:
        values = len(request.members) * len(request.tested.rows) / len(request.splits)
        if not self._is_tall:
            return max(1, int(_STEP_VALUES / values))
        values += len(request.members) * self._sets.design.p
        return int(np.clip(_STEP_VALUES / values, 1, self._sets.step))

    def predict(self, request: Request) -> Block:
        sets, scaled = self._sets, self.chain.scaled
        quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
        self._summed = getattr(request.round.training, "partition", None)
        with quiet, np.errstate(all="ignore"), one_thread(not self._is_tall):
            route = Tall(sets, scaled) if self._is_tall else Wide(self._columns, scaled)
            return route.predict(request, self._ladders(request))

    def _repays(self, request: Request) -> bool:
        """By rough nanoseconds, with each refit taken to converge at once."""
        members, splits, form = len(request.members), len(request.splits), request.round.training
        n, p = self.data.n, self._sets.design.p
        if not self._is_tall:
            # The path may end with as many columns as the rank, and each one costs more.
            return members >= _LEAST_WIDE_MEMBERS + min(n, p) // 200
        passes = splits
        if isinstance(form, HeldOut):
            passes = 0 if form.partition is self._summed else 1
        ours = 1.2e6 + passes * n * p * (3 + 0.025 * p) + splits * (2e5 + 25 * p * p)
        return ours < members * splits * (6e5 + 5 * n * p)

    @cached_property
    def _sets(self) -> TrainingSets:
        data, centred = self.data, self.chain.final.fit_intercept
        assert data.matrix is not None
        return TrainingSets(
            Design(data.matrix, self.chain.steps, data.truth, data.weights, centred)
        )

    @cached_property
    def _columns(self) -> Columns:
        return Columns(self._sets.design)

    @cached_property
    def _is_tall(self) -> bool:
        """Whether Gram matrices are small, outright or beside X."""
        n, p = self.data.n, self._sets.design.p
        return p <= max(_NARROW, min(n // 2, 500), n // 5)

    def _ladders(self, request: Request) -> list[Ladder]:
        models = [self.models[member] for member in request.members]
        alphas = np.array([model.alpha for model in models], dtype=float)
        by_settings: dict[Settings, list[int]] = {}
        for member in np.argsort(-alphas, kind="stable").tolist():
            one = models[member]
            settings = Settings(one.l1_ratio, one.positive, one.tol, one.max_iter)
            by_settings.setdefault(settings, []).append(member)
        return [Ladder(key, alphas[own], np.array(own)) for key, own in by_settings.items()]
