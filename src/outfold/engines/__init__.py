"""Engines, in the order in which they are asked. Refit comes last and never declines."""

from importlib import import_module
from importlib.util import find_spec

from outfold.core.engine import Engine
from outfold.core.errors import unknown
from outfold.engines.refit import RefitEngine

_SHORTCUTS = ("Ridge", "Kernel", "Lasso", "Logistic", "Neighbors", "Ensembles", "Boosters")


def _present(name: str, *arguments: object) -> list[Engine]:
    module = f"outfold.engines.{name.lower()}"
    return (
        [getattr(import_module(module), f"{name}Engine")(*arguments)] if find_spec(module) else []
    )


def choose_engines(option: str) -> list[Engine]:
    if option not in ("auto", "refit"):
        raise unknown("engine", option, ("auto", "refit"))
    if option == "refit":
        return [RefitEngine()]
    shortcuts = [engine for name in _SHORTCUTS for engine in _present(name)]
    return [*shortcuts, *_present("Pipeline", [*shortcuts, RefitEngine()]), RefitEngine()]
