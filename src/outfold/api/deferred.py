"""A fitted estimator's ``Selection``: made on first use, and pickled without the training data."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from outfold.api.select import Selection
from outfold.core.errors import OutfoldError


class NoSelection(OutfoldError, AttributeError):
    """Also an ``AttributeError``, so that ``hasattr`` and object inspectors can go on."""


class Deferred:
    """``make`` holds the data. If it ``is_dear``, it fits again, so pickling does not call it."""

    def __init__(self, make: Callable[[], Selection], is_dear: bool = False) -> None:
        self.make: Callable[[], Selection] | None = make
        self.is_dear = is_dear
        self.made: Selection | None = None

    def get(self) -> Selection:
        if self.made is None and self.make is None:
            raise NoSelection(
                "selection_ needs the training data, which a pickle or copy leaves out. "
                "Read selection_ once before pickling, or fit again."
            )
        if self.made is None and self.make is not None:
            try:
                self.made = self.make()
            except OutfoldError as error:
                raise NoSelection(f"This search has no selection_. {error}") from error
        assert self.made is not None
        return self.made

    def __getstate__(self) -> dict[str, Any]:
        kept = None
        if self.made is not None or not self.is_dear:
            with suppress(OutfoldError):
                kept = _detached(self.get())
        return {"make": None, "is_dear": False, "made": kept}


def _detached(selection: Selection) -> Selection:
    kept = replace(selection, correction=None)
    vars(kept)["winner_draws"] = selection.winner_draws
    return kept
