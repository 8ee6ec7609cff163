"""Laws to draw data sets from. Each is called as ``law(n, rng)``."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

NOISES = {
    "normal": lambda n, rng: rng.normal(size=n),
    "t5": lambda n, rng: rng.standard_t(5, n) * np.sqrt(3 / 5),
    "t3": lambda n, rng: rng.standard_t(3, n) / np.sqrt(3),
    "skewed": lambda n, rng: rng.exponential(size=n) - 1,
}


def signal(X, strength, active=None, curved=False):
    """A function of the first columns, with a standard deviation near ``strength``."""
    if curved:
        return strength * (np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 + np.abs(X[:, 3]) - 0.8)
    return strength * X[:, :active].sum(axis=1) / np.sqrt(active or X.shape[1])


def labels(logits, rng):
    return (rng.random(len(logits)) < expit(logits)).astype(int)


def autoregressive(shape, rho, rng):
    """Stationary AR(1) along the first axis, with variance 1."""
    shocks = rng.normal(size=shape)
    shocks[1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], shocks, axis=0)


@dataclass(frozen=True)
class Numbers:
    p: int
    noise: str = "normal"
    strength: float = 1.0
    active: int | None = None
    curved: bool = False

    def __call__(self, n, rng):
        X = rng.normal(size=(n, self.p))
        return X, signal(X, self.strength, self.active, self.curved) + NOISES[self.noise](n, rng)


@dataclass(frozen=True)
class Classes:
    p: int
    strength: float = 2.0
    offset: float = 0.0
    active: int | None = None
    curved: bool = False

    def __call__(self, n, rng):
        while True:
            X = rng.normal(size=(n, self.p))
            y = labels(self.offset + signal(X, self.strength, self.active, self.curved), rng)
            if y.sum() >= 3:
                return X, y


@dataclass(frozen=True)
class Grouped:
    """Half the variance of features and noise is shared within a group."""

    size: int
    uneven: bool = False
    classes: bool = False

    def __call__(self, n, rng):
        count = n // self.size
        shares = rng.lognormal(0, 0.7 * self.uneven, count)
        extra = rng.multinomial(n - count, shares / shares.sum()) if self.uneven else self.size - 1
        groups = np.repeat(np.arange(count), 1 + extra)
        values = (rng.normal(size=(count, 5))[groups] + rng.normal(size=(len(groups), 5))) / 2**0.5
        X, y = values[:, :4], signal(values[:, :4], 1.0) + values[:, 4]
        return X, labels(1.5 * y, rng) if self.classes else y, {"groups": groups}


@dataclass(frozen=True)
class Series:
    """Autocorrelated features and noise, for ``units`` series that share half their noise."""

    rho: float
    units: int = 1
    volatile: bool = False
    classes: bool = False

    def __call__(self, n, rng):
        times = n // self.units
        X = autoregressive((times, self.units, 3), 0.5, rng).reshape(-1, 3)
        noise = autoregressive((times, self.units), self.rho, rng)
        if self.units > 1:
            noise = (noise + autoregressive((times, 1), self.rho, rng)) / 2**0.5
        if self.volatile:
            noise = np.exp(0.4 * noise) * rng.normal(size=noise.shape)
        y = signal(X, 1.0) + noise.ravel()
        roles = {"time": np.repeat(np.arange(times), self.units)}
        return X, (y > 0).astype(int) if self.classes else y, roles


@dataclass(frozen=True)
class Columns:
    """Another law, of which the model sees the columns from ``start`` to ``stop``."""

    law: object
    start: int
    stop: int

    def __call__(self, n, rng):
        X, *rest = self.law(n, rng)
        return X[:, self.start : self.stop], *rest


@dataclass(frozen=True)
class NestedTie:
    """Least squares has the same risk on the first ``small`` columns as on all ``large``."""

    small: int
    large: int
    trained_on: int

    def __call__(self, n, rng):
        X = rng.normal(size=(n, self.large))
        gain = (self.trained_on - self.small - 2) / (self.trained_on - self.large - 2) - 1
        y = signal(X[:, : self.small], 1.0) + signal(X[:, self.small :], np.sqrt(gain))
        return X, y + rng.normal(size=n)
