"""What linear engines share: the moments of every training set, from one pass over the rows.

``read_chain`` recognises the pipeline, a ``Design`` reads its rows, ``TrainingSets`` gives the
``Moments`` of any split, and ``linear_outputs`` turns coefficients into an answer.
"""

from outfold.engines.gram.chain import Chain, read_chain
from outfold.engines.gram.design import Design
from outfold.engines.gram.moments import Moments
from outfold.engines.gram.predict import LinearFits, linear_outputs
from outfold.engines.gram.training import TrainingSets

__all__ = [
    "Chain",
    "Design",
    "LinearFits",
    "Moments",
    "TrainingSets",
    "linear_outputs",
    "read_chain",
]
