"""The trial steps of Moré and Thuente's line search, for a convex function.

SciPy's L-BFGS-B uses this search with these constants, so both visit the same points.
"""

import math
from collections.abc import Generator
from typing import Any, NamedTuple

_DECREASE = 1e-3
_FLATTENING = 0.9


class Point(NamedTuple):
    """A step along the line, with the function's value and slope there: numbers or arrays."""

    step: Any
    value: Any
    slope: Any


def is_acceptable(start: Point, trial: Point) -> Any:
    """The strong Wolfe conditions."""
    is_lower = trial.value <= start.value + _DECREASE * trial.step * start.slope
    return is_lower & (abs(trial.slope) <= -_FLATTENING * start.slope)


def further_steps(start: Point, trial: Point) -> Generator[float, Point, None]:
    """After ``trial`` was rejected, yield each step to try and receive the point found there."""
    best, across = start, None
    widths = [math.inf, math.inf]
    while True:
        if trial.value > best.value:
            step, across = _after_rise(best, trial), trial
        elif trial.slope * best.slope < 0:
            step = max(_secant(best, trial), _cubic(best, trial), key=lambda t: abs(t - trial.step))
            best, across = trial, best
        else:
            step, best = _onward(best, trial, across, best is start), trial
        if across is not None:
            widths.append(abs(across.step - best.step))
            if widths[-1] >= 0.66 * widths[-3]:
                step = (best.step + across.step) / 2
        trial = yield step


def _after_rise(best: Point, trial: Point) -> float:
    gap = trial.step - best.step
    parabola = best.step + best.slope * gap / ((best.value - trial.value) / gap + best.slope) / 2
    cubic = _cubic(best, trial)
    return cubic if abs(cubic - best.step) < abs(parabola - best.step) else (cubic + parabola) / 2


def _onward(best: Point, trial: Point, across: Point | None, is_first: bool) -> float:
    """The next step while the function still falls."""
    gap = trial.step - best.step
    limit = trial.step + 4 * gap if across is None else across.step
    guesses = [limit]
    if abs(trial.slope) < abs(best.slope):
        cubic = _cubic(best, trial)
        guesses = [cubic if (cubic - trial.step) * gap > 0 else limit, _secant(best, trial)]
    reaches = [(guess - trial.step) / gap for guess in guesses]
    if across is None:
        return trial.step + gap * min(max(*reaches, 0 if is_first else 1.1), 4)
    return trial.step + gap * min(*reaches, 0.66 * (limit - trial.step) / gap)


def _secant(a: Point, b: Point) -> float:
    return b.step + b.slope * (a.step - b.step) / (b.slope - a.slope)


def _cubic(a: Point, b: Point) -> float:
    """Where the cubic through both points has its minimum; NaN if it has none."""
    gap = b.step - a.step
    bend = a.slope + b.slope - 3 * (b.value - a.value) / gap
    square = bend * bend - a.slope * b.slope
    root = math.copysign(math.sqrt(square), gap) if square > 0 else math.nan
    return b.step - gap * (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
