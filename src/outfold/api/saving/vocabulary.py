"""Everything that a saved file can name. Loading looks names up here and nowhere else.

The tags, and the fields of these classes, are the file format: a new field needs a default, and
a renamed one needs a new format version. The fixtures in tests/saving hold us to it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from outfold.api.bootstrap import BootstrapError
from outfold.api.compare import Comparison
from outfold.api.correction import Correction
from outfold.api.curve import LearningCurve
from outfold.api.evaluate import Evaluation
from outfold.api.permutation import PermutationTest
from outfold.api.recipe import Recipe
from outfold.api.saving.standins import Absent, StoredLoss, StoredScores
from outfold.api.search import Search
from outfold.api.select import Selection
from outfold.api.simulate import Simulation
from outfold.api.smoother import CriterionSelection, Smoother
from outfold.api.study import Study
from outfold.core.arrays import RowSets
from outfold.core.estimate import Estimate
from outfold.core.findings import Finding
from outfold.core.losses import Layout, LossTable
from outfold.core.outputs import Need, Outputs
from outfold.core.provenance import Provenance, Tuning
from outfold.core.schedule import Design
from outfold.core.scores import ScoreTable
from outfold.metrics import classification, custom, ranking, regression, rows

CLASSES: dict[str, type] = {
    "evaluation": Evaluation,
    "selection": Selection,
    "comparison": Comparison,
    "bootstrap-error": BootstrapError,
    "learning-curve": LearningCurve,
    "permutation-test": PermutationTest,
    "simulation": Simulation,
    "smoother": Smoother,
    "criterion-selection": CriterionSelection,
    "design": Design,
    "estimate": Estimate,
    "finding": Finding,
    "layout": Layout,
    "loss-table": LossTable,
    "need": Need,
    "outputs": Outputs,
    "provenance": Provenance,
    "row-sets": RowSets,
    "score-table": ScoreTable,
    "tuning": Tuning,
    "confusion-metric": classification.Confusion,
    "pinball": regression.Pinball,
    "probed-metric": custom.Probed,
    "r2-metric": regression.R2,
    "ranking-metric": ranking.Ranking,
    "row-metric": rows.RowMetric,
    "scorer-metric": custom.ScoreFunction,
    "absent": Absent,
    "stored-loss": StoredLoss,
    "stored-scores": StoredScores,
}
TAGS = {kind: tag for tag, kind in CLASSES.items()}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "absolute-error": regression.absolute_error,
    "brier": classification.brier,
    "is-wrong": classification.is_wrong,
    "log-loss": classification.log_loss,
    "one-minus": classification.one_minus,
    "poisson-deviance": regression.poisson_deviance,
    "relative-error": regression.relative_error,
    "sqrt": np.sqrt,
    "squared-error": regression.squared_error,
}

# These hold the features and the models. They are saved as null.
LIVE = (Correction, Recipe, Search, Study)

# Parts that a result computes on first use from what is live, and that are saved beside its fields.
COMPUTED: dict[type, tuple[str, ...]] = {Selection: ("winner_draws", "training")}
