"""Several comparisons at once: Holm's adjustment and the Model Confidence Set."""

import numpy as np

from outfold.core.arrays import Array

_DRAWS = 4000


def holm(p_values: Array) -> Array:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def confidence_set_p_values(losses: Array, errors: Array, p_values: Array) -> Array:
    """Each model's p-value for being a best one (Hansen, Lunde and Nason, 2011; range statistic).

    ``errors`` and ``p_values`` are square: those of the paired test of each two models. The null
    law is drawn from a normal with those errors, so it suits whatever design the test does.
    """
    from scipy.special import ndtri

    scores = -ndtri(np.clip(p_values, 1e-300, 1) / 2) * (losses[:, None] > losses)
    draws = _draws(np.nan_to_num(errors))
    alive, result, largest = np.arange(len(losses)), np.ones(len(losses)), 0.0
    while (among := scores[np.ix_(alive, alive)]).max() > 0:
        worst, rival = alive[list(np.unravel_index(among.argmax(), among.shape))]
        share = np.mean(_largest_scores(draws[:, alive]) >= among.max())
        # One pair alone, and Bonferroni over all, bound what the draws only estimate.
        pair = p_values[worst, rival]
        largest = max(largest, np.clip(share, pair, pair * len(alive) * (len(alive) - 1) / 2))
        result[worst] = largest
        alive = alive[alive != worst]
    return result


def _draws(errors: Array) -> Array:
    """Normal draws, one column per model, whose differences have the given standard errors."""
    centring = np.eye(len(errors)) - 1 / len(errors)
    values, vectors = np.linalg.eigh(-centring @ errors**2 @ centring / 2)
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    return np.random.default_rng(0).standard_normal((_DRAWS, len(errors))) @ root


def _largest_scores(draws: Array) -> Array:
    """In each draw, the largest standardised difference of two models."""
    largest = np.zeros(len(draws))
    for model in range(1, draws.shape[1]):
        gaps = draws[:, :model] - draws[:, [model]]
        scale = gaps.std(axis=0)
        scale[scale <= 1e-7 * draws.std()] = np.inf
        largest = np.maximum(largest, np.abs(gaps / scale).max(axis=1))
    return largest
