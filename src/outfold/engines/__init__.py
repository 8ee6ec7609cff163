"""Engines, in the order in which they are asked. Refit comes last and never declines."""

from outfold.core.engine import Engine
from outfold.core.errors import unknown
from outfold.engines.baseline import BaselineEngine
from outfold.engines.bayes import BayesEngine
from outfold.engines.boosters import BoostersEngine
from outfold.engines.ensembles import EnsemblesEngine
from outfold.engines.kernel import KernelEngine
from outfold.engines.lasso import LassoEngine
from outfold.engines.logistic import LogisticEngine
from outfold.engines.neighbors import NeighborsEngine
from outfold.engines.pipeline import PipelineEngine
from outfold.engines.refit import RefitEngine
from outfold.engines.ridge import RidgeEngine
from outfold.engines.svm import SvmEngine


def choose_engines(option: str) -> list[Engine]:
    if option not in ("auto", "refit"):
        raise unknown("engine", option, ("auto", "refit"))
    if option == "refit":
        return [RefitEngine()]
    shortcuts = [
        RidgeEngine(),
        KernelEngine(),
        LassoEngine(),
        LogisticEngine(),
        NeighborsEngine(),
        BayesEngine(),
        SvmEngine(),
        EnsemblesEngine(),
        BoostersEngine(),
        BaselineEngine(),
    ]
    return [*shortcuts, PipelineEngine([*shortcuts, RefitEngine()]), RefitEngine()]
