"""A result as JSON values, a list of objects and a list of arrays, and back."""

import datetime as dt
import math
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any

import numpy as np

from outfold.api.saving.standins import Absent, self_contained
from outfold.api.saving.vocabulary import CLASSES, COMPUTED, FUNCTIONS, LIVE, TAGS
from outfold.core.arrays import Array


class Encoder:
    """An object or array that is met twice is stored once. Each object follows its parts."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: list[Array] = []
        # Holding each value keeps its id from passing to another.
        self._seen: dict[int, tuple[Any, Any]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.bool_ | np.number) and not isinstance(value, np.timedelta64):
            value = value.item()
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": str(value)}
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value))}
        if isinstance(value, dict):
            return {"dict": self.encode([list(pair) for pair in value.items()])}
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._encode_other(value)
        return self._seen[id(value)][1]

    def _encode_other(self, value: Any) -> Any:
        if type(value) in TAGS:
            return self._encode_object(self_contained(value))
        if isinstance(value, LIVE):
            return None
        if hasattr(value, "__array__") and np.ndim(value):
            return self._encode_array(np.asarray(value))
        if isinstance(value, dt.date):
            return _encode_date(value)
        if not callable(value):
            return str(value)
        name = next((name for name, known in FUNCTIONS.items() if known is value), None)
        return self.encode(Absent(str(value))) if name is None else {"function": name}

    def _encode_object(self, value: Any) -> Any:
        computed = [name for name in COMPUTED.get(type(value), ()) if name in vars(value)]
        names = [*(field.name for field in fields(value)), *computed]
        parts = {name: self.encode(getattr(value, name)) for name in names}
        self.objects.append({"type": TAGS[type(value)], "fields": parts})
        return {"object": len(self.objects) - 1}

    def _encode_array(self, array: Array) -> Any:
        if array.dtype.hasobject:
            return {"items": self.encode(array.ravel().tolist()), "shape": array.shape}
        self.arrays.append(array)
        return {"array": len(self.arrays) - 1}


def _encode_date(value: dt.date) -> Any:
    if not isinstance(value, dt.datetime):
        return {"date": value.isoformat()}
    return {"instant": value.isoformat(), "zone": getattr(value.tzinfo, "key", None)}


class Decoder:
    def __init__(self, objects: list[dict[str, Any]], read_array: Callable[[int], Array]) -> None:
        self._read_array = cache(read_array)
        self._objects: list[Any] = []
        for entry in objects:
            self._objects.append(self._build(CLASSES[entry["type"]], entry["fields"]))

    def _build(self, kind: type, encoded: dict[str, Any]) -> Any:
        parts = {name: self.decode(part) for name, part in encoded.items()}
        computed = {name: parts.pop(name) for name in COMPUTED.get(kind, ()) if name in parts}
        built = kind(**parts)
        vars(built).update(computed)
        return built

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        return self._decode_tagged(value) if isinstance(value, dict) else value

    def _decode_tagged(self, value: dict[str, Any]) -> Any:
        match value:
            case {"object": int(index)}:
                return self._objects[index]
            case {"array": int(index)}:
                return self._read_array(index)
            case {"items": list(items), "shape": list(shape)}:
                return np.fromiter(self.decode(items), object, len(items)).reshape(shape)
            case {"tuple": list(items)}:
                return tuple(self.decode(items))
            case {"dict": list(pairs)}:
                return dict(self.decode(pairs))
            case {"float": str(text)}:
                return float(text)
            case {"function": str(name)}:
                return FUNCTIONS[name]
            case {"date": str(text)}:
                return dt.date.fromisoformat(text)
            case {"instant": str(text), "zone": zone}:
                return _instant(text, zone)
        raise ValueError(f"unknown kind of value {list(value)}")


def _instant(text: str, zone: str | None) -> Any:
    from zoneinfo import ZoneInfo

    import pandas as pd

    instant = pd.Timestamp(text)
    return instant if zone is None else instant.tz_convert(ZoneInfo(zone))
