"""Tell the user's own code, which may change at any time, from installed libraries."""

import os
import site
import sys
import sysconfig
from contextlib import suppress
from functools import cache, lru_cache
from importlib.machinery import NamespaceLoader
from types import ModuleType


@cache
def _library_folders() -> tuple[str, ...]:
    standard = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    return (*standard, *site.getsitepackages(), site.getusersitepackages())


def _file_of(module: object) -> str:
    """The module's file. A package that has no ``__init__.py`` is given the name of one."""
    # A lazy module would be loaded by an ordinary look at its attributes.
    is_module = issubclass(type(module), ModuleType)
    names = object.__getattribute__(module, "__dict__") if is_module else {}
    if isinstance(names.get("__loader__"), NamespaceLoader):
        with suppress(KeyError):  # Its parent may have been unloaded.
            folders = [folder for folder in names["__path__"] if os.path.isdir(folder)]
            return os.path.join(folders[0], "__init__.py") if folders else ""
    return names.get("__file__") or ""


def is_user_module(name: str | None) -> bool:
    """Code that belongs to no imported module, such as a notebook's, is the user's too."""
    if name is None or name == "__main__" or name not in sys.modules:
        return True
    if name.partition(".")[0] == "outfold":
        return False
    file = _file_of(sys.modules[name])
    return bool(file) and not file.startswith(_library_folders()) and "-packages" not in file


def plain_user_modules() -> list[ModuleType]:
    """The user's modules, but for packages with compiled parts."""
    return [sys.modules[name] for name in _plain_names(len(sys.modules)) if name in sys.modules]


@lru_cache(maxsize=1)
def _plain_names(modules: int) -> list[str]:
    files = {name: _file_of(module) for name, module in sys.modules.copy().items()}
    own = [name for name, file in files.items() if file and is_user_module(name)]
    compiled = {name.partition(".")[0] for name in own if not files[name].endswith(".py")}
    return [name for name in own if name.partition(".")[0] not in compiled]
