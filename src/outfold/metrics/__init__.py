"""Metrics by name, from scikit-learn scorers, and from the user's own losses."""

from outfold.metrics.catalogue import METRIC_NAMES, resolve_metrics
from outfold.metrics.regression import Pinball

__all__ = ["METRIC_NAMES", "Pinball", "resolve_metrics"]
