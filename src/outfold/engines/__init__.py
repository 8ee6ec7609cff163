"""Engines, in the order in which they are asked. Refit comes last and never declines."""

from outfold.core.engine import Engine
from outfold.core.errors import unknown
from outfold.engines.refit import RefitEngine


def shortcuts() -> list[Engine]:
    """The engines for a model as a whole, or for the last step of a pipeline."""
    return []


def choose_engines(option: str) -> list[Engine]:
    if option not in ("auto", "refit"):
        raise unknown("engine", option, ("auto", "refit"))
    return [RefitEngine()] if option == "refit" else [*shortcuts(), RefitEngine()]
