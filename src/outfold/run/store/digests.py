"""Digests of estimators: their parameters, the user's code in them, and what that code reads."""

import copyreg
import dataclasses
import dis
import functools
import io
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np
import xxhash

from outfold.core.tables import fingerprint
from outfold.run.usercode import is_user_module

_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes, range, type(...)})
# These cannot be pickled, and have no bearing on what a model predicts.
_INERT = (type(threading.Lock()), type(threading.RLock()), threading.Condition)
# What Python notes on a class by itself, and what only describes it.
_BOOKKEEPING = frozenset(
    "__annotate_func__ __annotations__ __annotations_cache__ __dataclass_fields__ __dict__ "  # noqa: SIM905
    "__doc__ __firstlineno__ __module__ __orig_bases__ __parameters__ __slotnames__ __weakref__ "
    "_abc_impl".split()
)


class Opaque(Exception):
    """Something in the value cannot be looked into, so a change in it would go unseen."""


class Digester:
    """Equal digests mean equal behaviour, in any process. Code is read once, when first met.

    With ``by_identity``, code is told apart by its address, which holds in this process only.
    """

    def __init__(self, by_identity: bool = False) -> None:
        self.by_identity = by_identity
        self._code: dict[int, tuple[Any, bytes]] = {}

    def __call__(self, value: Any) -> bytes:
        try:
            return _Walk(self._of_code).digest(value)
        except Exception as error:
            raise Opaque(f"{type(error).__name__}: {error}") from None

    def is_outdated(self, newer: "Digester") -> bool:
        """Whether any code that this one has met reads other values now."""
        return any(newer(code) != self(code) for code, _ in self._code.values())

    def _of_code(self, code: Any) -> bytes:
        if self.by_identity:
            return b"%d" % id(code)
        if id(code) not in self._code:
            self._code[id(code)] = code, _Walk(None).digest(code)
        return self._code[id(code)][1]


class _Walk:
    """One pass over a value. It follows code itself, unless ``of_code`` is there to ask."""

    def __init__(self, of_code: Callable[[Any], bytes] | None) -> None:
        self._of_code, self._pieces = of_code, list[bytes]()
        self._open: dict[int, int] = {}
        self._followed: dict[int, tuple[int, Any]] = {}

    def digest(self, value: Any) -> bytes:
        outer, self._pieces = self._pieces, []
        self._add(value)
        pieces, self._pieces = self._pieces, outer
        return xxhash.xxh3_128_digest(b"\n".join(pieces))

    def _add(self, value: Any) -> None:
        if type(value) in _PLAIN:
            self._pieces.append(ascii(value).encode())
        elif isinstance(value, type | FunctionType | ModuleType):
            self._add_code(value)
        elif id(value) in self._open:
            self._pieces.append(b"<cycle %d>" % self._open[id(value)])
        else:
            self._open[id(value)] = len(self._open)
            self._add_all(type(value).__name__, self._parts(value))
            del self._open[id(value)]

    def _add_all(self, kind: str, parts: Any) -> None:
        self._pieces.append(f"<{kind}".encode())
        for part in parts:
            self._add(part)
        self._pieces.append(b">")

    def _add_code(self, code: Any) -> None:
        if self._of_code is not None:
            self._pieces.append(self._of_code(code))
        elif id(code) in self._followed:
            self._pieces.append(b"<code %d>" % self._followed[id(code)][0])
        else:
            self._followed[id(code)] = len(self._followed), code
            self._add_all("code", _parts_of_code(code))

    def _parts(self, value: Any) -> Any:
        kind = type(value)
        if kind in (list, tuple):
            return value
        if kind in (dict, MappingProxyType):
            return [part for item in value.items() for part in item]
        if kind in (set, frozenset):
            # The order of a set differs from process to process.
            return sorted(_Walk(self._of_code).digest(item) for item in value)
        if kind is np.ndarray:
            return [value.shape, value.tolist()] if value.dtype.hasobject else [fingerprint(value)]
        return _parts_of_object(value)


def _parts_of_object(value: Any) -> list[Any]:
    kind = type(value)
    if isinstance(value, CodeType):
        names = [value.co_names, value.co_varnames, value.co_freevars]
        shape = [value.co_argcount, value.co_kwonlyargcount, value.co_flags]
        return [value.co_code, value.co_consts, value.co_exceptiontable, names, shape]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, _INERT) or (isinstance(value, io.TextIOBase) and not value.readable()):
        return []
    if isinstance(value, np.ufunc) and value.__name__.endswith("(vectorized)"):
        raise TypeError("numpy.frompyfunc hides its function")
    if isinstance(value, functools.partial):
        # It may be dressed as a wrapper, but its arguments count.
        return _reduced(value)
    if callable(value) or isinstance(value, classmethod):
        # Caches and compilers wrap a function, and pickle as its name alone.
        wrapped = getattr(value, "__wrapped__", None)
        if wrapped is not None and not is_user_module(kind.__module__):
            return [kind, wrapped]
    if kind.__module__.startswith("outfold.core") and dataclasses.is_dataclass(value):
        return [kind, *(getattr(value, field.name) for field in dataclasses.fields(value))]
    return _reduced(value)


def _reduced(value: Any) -> list[Any]:
    """What pickle would save."""
    reducer = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return [reduced, _origin(getattr(value, "__module__", None) or type(value).__module__)]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _parts_of_code(code: Any) -> list[Any]:
    if isinstance(code, FunctionType):
        return _parts_of_function(code)
    module = code.__name__ if isinstance(code, ModuleType) else code.__module__
    if not _is_source_of_user(module):
        return [getattr(code, "__qualname__", ""), _origin(module)]
    if isinstance(code, ModuleType):
        return [{name: part for name, part in sorted(vars(code).items()) if name[:2] != "__"}]
    own = {name: part for name, part in vars(code).items() if name not in _BOOKKEEPING}
    return [code.__name__, type(code), code.__bases__, dict(sorted(own.items()))]


def _parts_of_function(function: FunctionType) -> list[Any]:
    # A library's function may close over the user's, as a decorator does.
    parts: list[Any] = [function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            parts.append(cell.cell_contents)
    module, code = function.__globals__.get("__name__"), function.__code__
    if not is_user_module(module):
        return [code.co_qualname, code.co_firstlineno, _origin(module), parts]
    return [code, vars(function), parts, list(_names_read(code, function.__globals__))]


def _names_read(code: CodeType, namespace: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The globals that some code reads, and the modules that it imports."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for index, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in namespace:
            yield step.argval, namespace[step.argval]
        elif step.opname == "IMPORT_NAME":
            level, names = steps[index - 2].argval, steps[index - 1].argval
            with suppress(ImportError):
                yield step.argval, __import__(step.argval, namespace, None, names or (), level)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_read(constant, namespace)


def _is_source_of_user(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return is_user_module(module) and not file.endswith((".so", ".pyd"))


@functools.cache
def _origin(module: str) -> str:
    """A library module's name, version and contents: a reinstall need not raise the version."""
    package = sys.modules.get(module.partition(".")[0])
    version = vars(package).get("__version__", "") if package else ""
    file = getattr(sys.modules.get(module), "__file__", None)
    contents = Path(file).read_bytes() if file and Path(file).is_file() else b""
    return f"{module} {version} {xxhash.xxh3_64_hexdigest(contents)}"
