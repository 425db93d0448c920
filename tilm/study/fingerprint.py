"""What a value is made of, as JSON, so that the cache can tell a user's edited class from the old.

A pickle will not do: it names a notebook's temporary files, which differ with every kernel.
"""

import copyreg
import dis
import hashlib
import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from tilm.paper.streams import Stream
from tilm.support.errors import TilmError

# Python's own notes on a class or a module, and those that pickling leaves there.
BOOKKEEPING = {"__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"}
BOOKKEEPING |= {"__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__"}


@cache
def is_installed(module_name: str) -> bool:
    """A library is known by its name and version. A user's code has to be read."""
    package = module_name.partition(".")[0]
    if package == "tilm" or package in sys.builtin_module_names:
        return True
    file = getattr(sys.modules.get(package), "__file__", None)
    if file is None or package == "__main__":
        return False
    in_python = Path(file).is_relative_to(sysconfig.get_path("stdlib"))
    return in_python or not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


class Fingerprint:
    """Follows a user's code into the globals, helpers and base classes that it uses."""

    def __init__(self, value: Any) -> None:
        self.own_modules: set[str] = set()
        self._met: dict[int, tuple[int, Any]] = {}  # by id, which holds while the value is kept
        self.description = self._of(value)

    def _of(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, Stream):
            return value.checksum()
        if type(value) is bytes:
            return hashlib.sha256(value).hexdigest()
        if type(value) in (list, tuple):
            return [type(value).__name__, *map(self._of, value)]
        if type(value) in (set, frozenset):
            return ["set", *map(self._of, sorted(value, key=repr))]
        if type(value) in (dict, MappingProxyType):
            return ["dict", *map(self._of, value.items())]
        if id(value) in self._met:  # a class and its methods refer to each other
            return ["met", self._met[id(value)][0]]
        self._met[id(value)] = len(self._met), value
        return self._of(self._parts(value))

    def _parts(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return self._library(value.__name__) or _members(value)
        if isinstance(value, type):
            library = self._library(value.__module__)
            return value.__qualname__, library or (value.__bases__, _members(value))
        if isinstance(value, FunctionType):
            # A decorator's function goes by the name of the one in its closure.
            library = self._library(value.__globals__.get("__name__", "__main__"))
            inside = getattr(value, "__wrapped__", None)
            return value.__qualname__, library or _function(value), _closure(value), inside
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, staticmethod | classmethod) or hasattr(value, "cache_info"):
            return value.__wrapped__
        if isinstance(value, property):
            return value.fget, value.fset
        if type(value).__module__.startswith("torch") and hasattr(value, "detach"):
            return np.asarray(value.detach().cpu().double()), str(value.dtype)
        return _as_pickle_sees(value)

    def _library(self, module_name: str) -> str:
        if not is_installed(module_name):
            self.own_modules.add(module_name)
            return ""
        package = sys.modules[module_name.partition(".")[0]]
        return f"{module_name} {vars(package).get('__version__', '')}"


def _members(holder: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(holder).items() if name not in BOOKKEEPING}


def _function(function: FunctionType) -> tuple:
    scope = function.__globals__
    used = {name: scope[name] for name in _names_in(function.__code__) if name in scope}
    return function.__code__, function.__defaults__, function.__kwdefaults__, used


def _closure(function: FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _names_in(code: CodeType) -> list[str]:
    """The globals that it reads. An attribute, such as `self.output`, is none."""
    reads = ("LOAD_GLOBAL", "LOAD_NAME")
    names = [step.argval for step in dis.get_instructions(code) if step.opname in reads]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names += _names_in(inner)
    return names


def _as_pickle_sees(value: Any) -> Any:
    reduce = copyreg.dispatch_table.get(type(value), lambda value: value.__reduce_ex__(4))
    try:
        parts = reduce(value)
    except Exception as error:
        raise TilmError(
            f"A model's settings or code use a {type(value).__name__}, which cannot be sent to a "
            f"worker ({error}); keep it out of the class and the functions that the class calls."
        ) from error
    if isinstance(parts, str):
        return getattr(value, "__module__", None), parts
    return *parts[:3], [list(items or ()) for items in parts[3:5]]
