"""Logistic regressions that differ only in C, on the splits of one request."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.extmath import row_norms

from outfold.core.arrays import Array
from outfold.core.data import Dataset
from outfold.core.engine import Block, Family, Request
from outfold.core.fitting import final_step
from outfold.core.logistic import inverse_penalty, solver_of
from outfold.engines.gram import Design, read_chain
from outfold.engines.gram.predict import rows_per_split
from outfold.engines.logistic import solve
from outfold.engines.logistic.answers import Answers
from outfold.engines.logistic.batch import Batch
from outfold.engines.logistic.objective import Objective
from outfold.engines.logistic.pilot import Pilot
from outfold.engines.logistic.rows import repays_rows
from outfold.engines.threads import serial_blas

_LEAST_FITS, _LEAST_WITHOUT_PILOT = 5, 3
_STEP_VALUES = 4_000_000
_LEAST_STEP = 10
# Training sets below this share of the rows are worth copying out.
_THIN = 0.5
# So many idle rows cost a split less than the overhead of a real fit.
_FREE_ROWS = 2000
# With features of this mean square or less, the default penalty nearly always converges.
_TAME = 4


class LogisticFamily(Family):
    is_dear = True

    def __init__(self, estimators: Sequence[Any], data: Dataset) -> None:
        super().__init__(estimators, data)
        chain = read_chain(estimators[0])
        assert chain is not None and data.classes is not None
        self.chain, self.model, self.classes = chain, chain.final, len(data.classes)
        self.logits = 1 if self.classes == 2 else self.classes
        self.Cs = np.array([inverse_penalty(final_step(one)) for one in estimators])

    def declines(self, request: Request) -> str | None:
        fits, solver = len(request.members) * self.step(request), solver_of(self.model)
        if not self._repays(fits, request.members):
            return "so few fits are as quick to make one by one"
        if solver != "lbfgs" and not self._suits_newton(fits):
            return f"there are too many features for a shortcut to {solver}"
        return None if np.isfinite(self._sizes).all() else "X holds values that are not finite"

    def step(self, request: Request) -> int:
        splits, round = request.splits, request.round
        outputs = len(request.tested.rows) / len(splits) * len(request.members) * self.classes
        rows, most = self.data.n, len(splits)
        if most > 1 and (size := int(round.train_sizes[splits].mean())) < _THIN * rows:
            # Every split pays for the rows of all, so stop once those have doubled.
            fresh = np.setdiff1d(round.train(splits[1]), round.train(splits[0]))
            rows, most = 2 * size, 1 + max(size, _FREE_ROWS) // max(1, len(fresh))
        most = min(most, max(_LEAST_STEP, int(_STEP_VALUES / max(rows, outputs))))
        return math.ceil(len(splits) / math.ceil(len(splits) / most))

    def predict(self, request: Request) -> Block:
        order = np.argsort(self.Cs[request.members], kind="stable")
        members, tested = request.members[order], rows_per_split(request)
        rows, counts = self._counts(request)
        answers = Answers(request, order, tested, self.classes)
        # A row far from the others slows the solver, so the pilot trains on the longest rows.
        hardest = int(np.argmax(counts @ self._sizes[rows]))
        estimators = [self.estimators[member] for member in members]
        pilot = Pilot(estimators, self.data, request.round, request.splits[hardest])
        # A sparse product gives BLAS nothing to share, however wide it is.
        width = 0 if sparse.issparse(self._features) else self._features.shape[1]
        with np.errstate(all="ignore"), serial_blas(width):
            batch, splits = self._batch(rows, counts)
            if len(splits):
                for fits in self._solve(batch, members, pilot, splits == hardest):
                    answers.add(fits, splits, rows)
        for position, fitted in pilot.fitted.items():
            answers.add_real(position, hardest, fitted, self.data)
        return Block(answers.outputs, answers.doubtful, len(pilot.fitted))

    def _repays(self, fits: int, members: Array) -> bool:
        """The count comes first, since judging the pilot reads all of X."""
        if fits >= _LEAST_FITS or repays_rows(self.data.X):
            return True
        return fits >= _LEAST_WITHOUT_PILOT and self._spares_pilot(members)

    def _suits_newton(self, fits: int) -> bool:
        """Newton's solvers are served by the path alone. Only one of them forms Hessians itself."""
        is_repaid = solve.repays_hessians(self._features, self.logits, fits)
        is_allowed = solve.allows_path(self._features, self.logits)
        return is_allowed and (is_repaid or self.model.solver == "newton-cholesky")

    def _solve(
        self, batch: Batch, members: Array, pilot: Pilot, piloted: Array
    ) -> Iterator[solve.Fits]:
        model, Cs, done = self.model, self.Cs[members], 0
        if self._spares_pilot(members):
            wanted = np.ones((len(piloted), len(Cs)), dtype=bool)
            yield from solve.as_lbfgs(batch, Cs, wanted, model.tol, model.max_iter)
            return
        count = pilot.count_converging()
        is_lbfgs = solver_of(model) == "lbfgs"
        wants_path = not is_lbfgs or solve.repays_path(batch, count)
        if count and wants_path and self._vouches(batch, Cs, pilot, piloted, count - 1):
            # Newton's last step with an exact Hessian lands far inside the tolerance.
            tol = model.tol / 100 if model.solver == "newton-cholesky" else model.tol
            if fits := solve.at_optimum(batch, Cs[:count], tol):
                done = fits.members[-1] + 1
                yield fits
        if is_lbfgs and done < count:
            wanted = np.zeros((len(piloted), len(Cs)), dtype=bool)
            wanted[:, done:count] = True
            wanted[np.ix_(piloted, np.fromiter(pilot.fitted, np.intp))] = False
            batch = solve.in_least_precision(batch, pilot.iterations(count - 1), model.tol)
            yield from solve.as_lbfgs(batch, Cs, wanted, model.tol, model.max_iter)

    def _spares_pilot(self, members: Array) -> bool:
        """Whether a real fit costs more than it can save, in steps that fail to converge."""
        if repays_rows(self.data.X):
            return True
        model = self.model
        is_lone = len(members) == 1 and solver_of(model) == "lbfgs"
        is_easy = self.Cs[members[0]] <= 1 and model.max_iter >= 100
        if not (is_lone and is_easy and self.logits < solve.MANY_CLASSES):
            return False
        return self.chain.scaled or bool(self._sizes.mean() <= _TAME * self._features.shape[1])

    def _vouches(self, batch: Batch, Cs: Array, pilot: Pilot, piloted: Array, last: int) -> bool:
        """Whether the hardest real fit reached the optimum, with iterations to spare."""
        is_easy = pilot.effort(last) <= 0.5 and piloted.any()
        if not (is_easy and solve.allows_path(batch.features, self.logits)):
            return False
        model = pilot.model(last)
        theta = np.column_stack([model.coef_, model.intercept_]).reshape(1, -1).astype(float)
        tol = max(2 * model.tol, 1e-5)
        objective = Objective(batch, np.flatnonzero(piloted), Cs[last : last + 1], tol)
        # On badly scaled columns a solver may stall early and report success.
        return bool(objective(theta, np.zeros(1, dtype=np.intp)).is_flat[0])

    @cached_property
    def _design(self) -> Design:
        assert self.data.matrix is not None
        return Design(self.data.matrix, self.chain.steps, self.data.truth, None)

    @cached_property
    def _features(self) -> Any:
        """All rows as float64, less a shift if a scaler follows."""
        if sparse.issparse(self.data.X):
            return sparse.csr_array(self.data.X, dtype=float)
        design = self._design
        values = design.features(np.arange(design.n)) if design.steps else design.matrix
        if self.chain.scaled:
            return np.subtract(values, design.shift[:-1], dtype=float, order="C")
        return np.asarray(values, dtype=float)

    @cached_property
    def _sizes(self) -> Array:
        """The squared length of each row."""
        return row_norms(self._features, squared=True)

    def _counts(self, request: Request) -> tuple[Array, Array]:
        """The rows in use, and the (S, rows) weight of each in each training set."""
        trains = [request.round.train(split) for split in request.splits]
        rows = np.arange(self.data.n)
        if np.mean([len(train) for train in trains]) < _THIN * self.data.n:
            rows = np.unique(np.concatenate([*trains, request.tested.rows]))
            trains = [np.searchsorted(rows, train) for train in trains]
        counts = np.array([np.bincount(train, minlength=len(rows)) for train in trains], float)
        if self.data.weights is not None:
            counts *= self.data.weights[rows]
        return rows, counts

    def _batch(self, rows: Array, counts: Array) -> tuple[Batch, Array]:
        """The splits that hold every class and have a precise scaler, and their positions."""
        labels = self.data.truth[rows]
        features = self._features if len(rows) == self.data.n else self._features[rows]
        present = np.array([np.bincount(labels, own, self.classes) for own in counts])
        shares = counts * self._class_weights(present)[..., labels]
        totals = shares.sum(axis=1)
        shares /= totals[:, None]
        batch = Batch(features, labels, self.logits, self.model.fit_intercept, shares, totals)
        is_sound = (present > 0).all(axis=1) & (totals > 0)
        if self.chain.scaled:
            batch, imprecise = batch.standardised(counts, self._design.shift[:-1])
            is_sound &= ~imprecise
        splits = np.flatnonzero(is_sound)
        return batch if is_sound.all() else batch.pick(splits), splits

    def _class_weights(self, present: Array) -> Array:
        weighting, classes = self.model.class_weight, self.data.classes
        if weighting == "balanced":
            return present.mean(axis=1, keepdims=True) / present
        if weighting is None:
            return np.ones(self.classes)
        return compute_class_weight(weighting, classes=classes, y=classes)
