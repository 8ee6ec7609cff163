"""How far a linear fit ties the losses of different rows together.

Its left-out residuals have a covariance V near (I - H) S (I - H), for the hat matrix H and the
covariance S of the targets, taken to be half noise and half linear signal. The variance of their
mean square is then n tr(V^2) / tr(V)^2 times that of independent rows: n / (n - p) for least
squares, which grows without bound near interpolation.
"""

from typing import Any

import numpy as np
from scipy import sparse

from outfold.core.arrays import Array


def linear_coupling(features: Any, penalty: float) -> float:
    """That factor, for ridge regression with an intercept on these rows."""
    if not sparse.issparse(features):
        features = features - features.mean(axis=0)
    gram: Array = features @ features.T
    gram = gram.toarray() if sparse.issparse(features) else gram  # type: ignore[attr-defined]
    means = gram.mean(axis=0)
    # The smallest eigenvalue is the intercept's, which leaves no residual.
    spectrum = np.linalg.eigvalsh(gram - means - means[:, None] + means.mean())[1:]
    if not spectrum.max(initial=0.0) > 0:
        return 1.0
    spectrum, penalty = np.maximum(spectrum, 0), max(penalty, 1e-11 * spectrum[-1])
    # A penalty beyond the mean eigenvalue speaks for less signal, and leaves rows less tied.
    left = (1 + spectrum / max(spectrum.mean(), penalty)) * (penalty / (spectrum + penalty)) ** 2
    return float(len(gram) * (left @ left) / left.sum() ** 2)
