"""A digest of everything that can change a result: data, settings, code as it is in memory, and library versions."""

import copyreg
import dis
import sys
from hashlib import sha256
from importlib import import_module
from pickle import PicklingError
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from smallcohort.compute.sources import reached

_PLAIN = (str, bytes, int, float, complex, bool, type(None), range, slice, type(Ellipsis), np.generic, np.dtype)


class Fingerprinter:
    """Digests values by content. One instance remembers what it has seen, so values must not change meanwhile."""

    def __init__(self, live: bool = True) -> None:
        self.live = live
        self.states: dict[str, str] = {}  # the `live_state` of each module of ours, or the user's, that was reached
        self._modules: dict[str, str] = {}
        self._seen: dict[int, tuple[Any, str]] = {}

    def __call__(self, value: Any) -> str:
        if isinstance(value, _PLAIN):
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = (value, "cycle")  # holding the value also keeps its id from being reused
            digest = sha256(type(value).__qualname__.encode())
            for part in self._parts(value):
                digest.update(part if isinstance(part, memoryview) else f"{self(part)};".encode())
            self._seen[id(value)] = (value, digest.hexdigest())
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return value
        if type(value) is dict:
            return [part for pair in value.items() for part in pair]
        if isinstance(value, set | frozenset):
            return sorted(map(self, value))
        if isinstance(value, np.ndarray):
            content = value.tolist() if value.dtype.kind in "OT" else memoryview(value.tobytes())
            return [value.dtype, value.shape, content]
        if isinstance(value, pd.DataFrame):
            return [value.columns, value.index, *(column.array for _, column in value.items())]
        if isinstance(value, pd.Series):
            return [value.name, value.index, value.array]
        if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
            return _column_parts(value)
        if isinstance(value, ModuleType):
            return [self._module(value.__name__)]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, type | BuiltinFunctionType):
            return self._class_parts(value)
        if hasattr(value, "py_func"):  # compiled by numba
            return [value.py_func]
        if hasattr(value, "_defn"):  # an intrinsic of numba's, which pickles with a random id
            return [value._defn]
        if isinstance(value, property | staticmethod | classmethod):
            return [value.fget if isinstance(value, property) else value.__func__]
        reduced = copyreg.dispatch_table.get(type(value), lambda other: other.__reduce_ex__(4))(value)
        if isinstance(reduced, str):
            return [reduced, type(value), getattr(value, "__wrapped__", None)]
        return [type(value), *reduced[:3], *(list(items or ()) for items in reduced[3:5])]

    def _module(self, name: str) -> str:
        if name not in self._modules:
            parts = []
            for module, found in reached(name).items():
                loadable = module.startswith("smallcohort.") or (module != "smallcohort" and module in sys.modules)
                if self.live and found.editable and loadable and module not in self.states:
                    self.states[module] = live_state(module)
                parts.append((module, found.digest, self.states.get(module)))
            self._modules[name] = sha256(repr(parts).encode()).hexdigest()
        return self._modules[name]

    def _function_parts(self, function: FunctionType) -> list[Any]:
        if _is_importable(function) and function.__globals__.get("__name__") != "__main__":
            return [function.__qualname__, self._module(function.__module__)]
        names, modules = _names_and_imports(function.__code__)
        used = {name: function.__globals__[name] for name in sorted(names) if name in function.__globals__}
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        imported = [self._module(name) for name in sorted(modules)]
        return [function.__code__, function.__defaults__, function.__kwdefaults__, closure, used, imported]

    def _class_parts(self, definition: Any) -> list[Any]:
        if _is_importable(definition) or not isinstance(definition, type):
            return [definition.__qualname__, self._module(definition.__module__ or "builtins")]
        return [definition.__qualname__, definition.__bases__, _attributes(definition)]


def _column_parts(column: Any) -> list[Any]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return [column.categories, column.ordered, column.codes]
    if isinstance(column.dtype, pd.StringDtype):
        codes, levels = column.factorize()
        return [codes, repr(levels.tolist())]
    return [str(column.dtype), np.asarray(column)]


def _is_importable(definition: Any) -> bool:
    """False for what a notebook, a script or another function defines: there is no module source to read for it."""
    return definition.__module__ not in ("__main__", None) and "<" not in definition.__qualname__


def _names_and_imports(code: CodeType) -> tuple[set[str], set[str]]:
    """The global names that some code reads, and the modules that it may import."""
    names, modules, parent = set(), set(), ""
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_GLOBAL":
            names.add(step.argval)
        elif step.opname == "IMPORT_NAME" and step.argval:
            modules.add(parent := step.argval)
        elif step.opname == "IMPORT_FROM" and parent:
            modules.add(f"{parent}.{step.argval}")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            more_names, more_modules = _names_and_imports(inner)
            names, modules = names | more_names, modules | more_modules
    return names, modules


def _attributes(definition: type) -> dict[str, Any]:
    kinds = (FunctionType, property, staticmethod, classmethod, list, tuple, dict, set, np.ndarray, *_PLAIN)
    skipped = {"__dataclass_fields__", "__annotations__", "__slotnames__", "__firstlineno__"}
    skipped |= {"__annotations_cache__", "__annotate_func__"}  # Python 3.14 adds these once annotations are read
    return {name: part for name, part in vars(definition).items() if isinstance(part, kinds) and name not in skipped}


def _live_values(module: ModuleType) -> dict[str, Any]:
    """A module's constants and definitions as they are in memory, with the attributes of its own classes."""
    values = {}
    for name, value in vars(module).items():
        if not name.startswith("__") and not isinstance(value, ModuleType):
            own_class = isinstance(value, type) and value.__module__ == module.__name__
            home = sys.modules.get(type(value).__module__, module)
            if home is not module and vars(home).get(name) is value:
                value = [home.__name__, name]  # such as `scipy.stats.norm`, which holds NumPy's global random state
            values[name] = [value, _attributes(value)] if own_class else value
    return values


def live_state(name: str) -> str:
    """A digest of what a module holds now. It differs from a fresh import's once a notebook has set a constant."""
    from_source, parts = Fingerprinter(live=False), []
    for key, value in _live_values(import_module(name)).items():
        try:
            parts.append([key, from_source(value)])
        except (TypeError, ValueError, PicklingError):  # such as an open file or a lock
            parts.append([key, type(value).__qualname__])
    return from_source(parts)
