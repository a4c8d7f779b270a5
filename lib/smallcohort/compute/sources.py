"""The code behind a module: its source and that of all it imports, or else a library's version."""

import ast
import sys
import time
from functools import cache
from hashlib import sha256
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

import smallcohort

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_PLUMBING = ("smallcohort.compute", "smallcohort.paths")  # how and where a task runs has no bearing on its result
_sources_read: set[Path] = set()


class Description(NamedTuple):
    digest: str  # of the source, or a version
    imports: list[str]
    editable: bool = False  # our code or the user's


def edited_while_running() -> bool:
    """Whether any source behind the digests so far has changed since this process loaded it."""
    return any(path.exists() and smallcohort.LOADED_AT < path.stat().st_mtime <= time.time() for path in _sources_read)


@cache
def reached(name: str) -> dict[str, Description]:
    """The module and all that it imports, however deep, in sorted order. None is imported to find out."""
    found: dict[str, Description] = {}
    pending = [name]
    while pending:
        if (module := pending.pop()) not in found:
            found[module] = _describe(module)
            pending += found[module].imports
    return dict(sorted(found.items()))


@cache
def _describe(module: str) -> Description:
    top, *inner = module.split(".")
    if top in sys.stdlib_module_names or top == "__main__" or module.startswith(_PLUMBING):
        return Description(str(sys.version_info[:2]), [])
    spec = getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)
    if spec is None:
        return Description("", [])
    home = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))
    if top != "smallcohort" and _INSTALL_FOLDERS & set(home.parts):
        return Description(_versions(home.parent, top), [])
    stem = home.joinpath(*inner)
    for path in (stem, stem.with_name(f"{stem.name}.py"), stem / "__init__.py"):
        if path.is_file():
            _sources_read.add(path)
            source = path.read_bytes()
            package = module if path.name == "__init__.py" else module.rpartition(".")[0]
            imports = _imports(source, package) if path.suffix == ".py" else []
            return Description(sha256(source).hexdigest(), imports, editable=True)
    return Description("", [])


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
