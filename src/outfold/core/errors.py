"""Errors raised on purpose, and the phrases they share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from numbers import Integral
from typing import Any


class OutfoldError(ValueError):
    """The input or request cannot give a sound answer. The message names cause and remedy."""


class FitError(OutfoldError):
    """A model failed to fit or predict in one split."""


def unknown(kind: str, name: object, known: Iterable[object]) -> OutfoldError:
    """The error for a name that is not among ``known``, with the nearest one suggested."""
    names = [str(option) for option in known]
    by_lower = {option.lower(): option for option in names}
    close = get_close_matches(str(name).lower(), by_lower, n=1)
    hint = f" Did you mean {by_lower[close[0]]!r}?" if close else ""
    return OutfoldError(f"Unknown {kind} {name!r}.{hint} Choose from: {listing(names, 20)}.")


def listing(items: Sequence[Any] | Any, most: int = 5) -> str:
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def require_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OutfoldError(f"{name} must be a whole number of at least {least}, not {value!r}.")
