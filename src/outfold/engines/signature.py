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
        signer.dump([item for item in vars(estimator).items() if item[0] not in ignoring])
    except Exception:
        return id(estimator)
    return type(estimator), written.getvalue()
