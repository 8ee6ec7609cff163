"""A number with its uncertainty."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A value, its interval, and what it estimates.

    Where no sound interval exists, ``se``, ``low`` and ``high`` are NaN and ``note`` says why.
    """

    value: float
    se: float
    low: float
    high: float
    method: str
    target: str
    level: float = 0.95
    p_value: float | None = None
    note: str = ""

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    @property
    def span(self) -> str:
        return f"{number(self.low)} to {number(self.high)}" if self.has_interval else "none"

    def __str__(self) -> str:
        test = "" if self.p_value is None else f", p = {self.p_value:.2g}"
        note = f" {self.note}" if self.note else ""
        return f"{number(self.value)} ({100 * self.level:g}% interval {self.span}{test}){note}"


def number(value: float) -> str:
    """Four significant digits, without an exponent for everyday sizes."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:#.4g}"
