"""A digest of everything that can change a result: data, settings, the source of the code, and library versions."""

import ast
import copyreg
import dis
import sys
import time
from functools import cache
from hashlib import sha256
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

import smallcohort

_PLAIN = (str, bytes, int, float, complex, bool, type(None), range, slice, type(Ellipsis), np.generic, np.dtype)
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_sources_read: set[Path] = set()


class Fingerprinter:
    """Digests values by content. One instance remembers what it has seen, so values must not change meanwhile."""

    def __init__(self) -> None:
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
            return [module_digest(value.__name__)]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, FunctionType):
            return _function_parts(value)
        if isinstance(value, type | BuiltinFunctionType):
            return _class_parts(value)
        if hasattr(value, "py_func"):  # compiled by numba
            return [value.py_func]
        if isinstance(value, property | staticmethod | classmethod):
            return [value.fget if isinstance(value, property) else value.__func__]
        reduced = copyreg.dispatch_table.get(type(value), lambda other: other.__reduce_ex__(4))(value)
        if isinstance(reduced, str):
            return [reduced, type(value), getattr(value, "__wrapped__", None)]
        return [type(value), *reduced[:3], *(list(items or ()) for items in reduced[3:5])]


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


def _function_parts(function: FunctionType) -> list[Any]:
    if _is_importable(function):
        return [function.__qualname__, module_digest(function.__module__)]
    names = sorted(_global_names(function.__code__))
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}
    imported = [module_digest(name) for name in names if name.startswith("smallcohort.")]
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, closure, used, imported]


def _global_names(code: CodeType) -> set[str]:
    names = {step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "IMPORT_NAME")}
    return names.union(*(_global_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _class_parts(definition: Any) -> list[Any]:
    if _is_importable(definition) or not isinstance(definition, type):
        return [definition.__qualname__, module_digest(definition.__module__ or "builtins")]
    kinds = (FunctionType, property, staticmethod, classmethod, list, tuple, dict, *_PLAIN)
    skipped = ("__dataclass_fields__", "__annotations__", "__slotnames__", "__firstlineno__")
    own = {name: part for name, part in vars(definition).items() if isinstance(part, kinds) and name not in skipped}
    return [definition.__qualname__, definition.__bases__, own]


def edited_while_running() -> bool:
    """Whether any source behind the digests so far has changed since this process loaded it."""
    return any(path.exists() and smallcohort.LOADED_AT < path.stat().st_mtime <= time.time() for path in _sources_read)


@cache
def module_digest(name: str) -> str:
    """For a library, its version. For our code or the user's, its source and that of all it imports, however deep."""
    parts: dict[str, str] = {}
    pending = [name]
    while pending:
        if (module := pending.pop()) not in parts:
            parts[module], imports = _describe(module)
            pending += imports
    return sha256(repr(sorted(parts.items())).encode()).hexdigest()


@cache
def _describe(module: str) -> tuple[str, list[str]]:
    """A module's version or source digest, and the modules that it imports, found without importing any."""
    top, *inner = module.split(".")
    if top in sys.stdlib_module_names or top == "__main__":
        return str(sys.version_info[:2]), []
    spec = find_spec(top)
    if spec is None:
        return "", []
    home = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))
    if top != "smallcohort" and _INSTALL_FOLDERS & set(home.parts):
        return _versions(home.parent, top), []
    stem = home.joinpath(*inner)
    for path in (stem, stem.with_name(f"{stem.name}.py"), stem / "__init__.py"):
        if path.is_file():
            _sources_read.add(path)
            source = path.read_bytes()
            package = module if path.name == "__init__.py" else module.rpartition(".")[0]
            return sha256(source).hexdigest(), _imports(source, package) if path.suffix == ".py" else []
    return "", []


def _imports(source: bytes, package: str) -> list[str]:
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            found += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
    return found


@cache
def _versions(folder: Path, top: str) -> str:
    """Versions of the distributions named like an import, such as jax and jaxlib, with those of the numeric core."""
    prefixes = ({"sklearn": "scikit_learn", "imblearn": "imbalanced_learn"}.get(top, top).lower(), "numpy", "scipy")
    installed = [path.name.lower() for path in folder.glob("*-info")]
    if not any(name.startswith(prefixes[0]) for name in installed):
        return repr([metadata.version(name) for name in metadata.packages_distributions().get(top, [])])
    return repr(sorted(name for name in installed if name.startswith(prefixes)))
