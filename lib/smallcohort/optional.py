"""Libraries that some machines lack: numba, JAX on Intel Macs, and XGBoost on a Mac without libomp."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import numpy as np

from smallcohort.errors import MissingLibrary
from smallcohort.settings import settings

_REMEDIES = {
    "jax": "It has no build for Intel Macs. Elsewhere, run: pip install jax equinox optax",
    "numba": "Run: pip install numba (on an Intel Mac, with Python 3.13 or older)",
    "xgboost": "On a Mac, run: brew install libomp",
}
_UNSAID = iter([f"numba is missing, so this takes minutes in place of seconds. {_REMEDIES['numba']}"])


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Put this round the import of a library, so that a failure says what is missing."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "IProgress not found")  # tqdm looks for widgets that we do not use
            warnings.filterwarnings("ignore", category=PendingDeprecationWarning)
            yield
    except (ImportError, OSError, ValueError) as error:  # XGBoost's error for a missing libomp is a ValueError
        raise _missing((getattr(error, "name", None) or name).partition(".")[0]) from error


def _missing(name: str) -> MissingLibrary:
    remedy = _REMEDIES.get(name, f"Run: pip install {name}")
    if sys.platform == "win32" and name in ("jax", "jaxlib", "xgboost"):
        remedy = "On Windows it needs Microsoft's Visual C++ Redistributable."
    return MissingLibrary(f"This needs {name}, which cannot be loaded here. {remedy}")


def compiled(*, or_plain: bool = False, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, cached where a folder can be written. Without numba, only an `or_plain` function runs, slowly."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            import numba
        except ImportError:
            return _uncompiled(function, or_plain)
        options["no_cfunc_wrapper"] = True  # less to compile
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # neither the install nor the home folder is writable
            return numba.njit(**options)(function)

    return decorate


def _uncompiled(function: Callable[..., Any], allowed: bool) -> Callable[..., Any]:
    @wraps(function)
    def plain(*arguments: Any) -> Any:
        if not allowed or settings().out:  # a notebook's hundreds of fits would take days
            raise _missing("numba")
        for notice in _UNSAID:  # which only the first call, in any thread, finds
            print(notice, file=sys.stderr)
        with np.errstate(all="ignore"):  # as when compiled, integers wrap round and dividing by zero is silent
            return function(*arguments)

    return plain
