"""Cross-validation, model selection and honest error estimates.

Names are imported on first use, so that ``import outfold`` and the command line start at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from outfold._public import *  # noqa: F403

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name.startswith("_") and name != "__all__":
        raise AttributeError(name)
    public = import_module("outfold._public")
    globals().update({key: getattr(public, key) for key in (*public.__all__, "__all__")})
    if name not in globals():
        raise AttributeError(f"module 'outfold' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
