"""Tell whether two unfitted estimators would do the same thing."""

import io
import pickle
from collections.abc import Hashable
from types import FunctionType
from typing import Any


class _Signer(pickle.Pickler):
    def persistent_id(self, value: Any) -> int | None:
        # Copies of an estimator share their functions and classes, which need not pickle.
        return id(value) if isinstance(value, FunctionType | type) else None


def signature(estimator: Any, ignoring: tuple[str, ...] = ()) -> Hashable:
    """Equal only for estimators of one class whose attributes, but those ignored, are equal."""
    written = io.BytesIO()
    signer = _Signer(written, protocol=5)
    signer.fast = True  # Without the memo, equal values give equal bytes.
    try:
        signer.dump((type(estimator), _without(vars(estimator), ignoring)))
    except Exception:
        return id(estimator)
    return written.getvalue()


def _without(attributes: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """LightGBM keeps a second copy of the parameters that were set, in a dict."""
    return {
        name: _without(value, names) if name == "_other_params" else value
        for name, value in attributes.items()
        if name not in names
    }
