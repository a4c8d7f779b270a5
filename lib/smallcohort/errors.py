"""Errors whose message is meant for the user, and is shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class InputError(ValueError):
    """A file, option or setting cannot be used. The message names the cause and, where there is one, the fix."""


class Unsuitable(InputError):
    """The data is valid but lacks what a study needs. The runner skips that notebook with this message."""


class Unavailable(InputError):
    """A public file is not at hand and cannot be downloaded."""


class MissingLibrary(InputError):
    """A library cannot be loaded on this machine. The runner skips that notebook with this message."""


class NotebookFailed(Exception):
    """A cell raised an error. The message names the cell."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists the first few."""
    by_folded = {str(candidate).casefold(): str(candidate) for candidate in known}
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    names = list(by_folded.values())
    return f"Choose from {', '.join(map(repr, names[:12]))}{', ...' if len(names) > 12 else '.'}"


def check_count(name: str, value: object, least: int = 1) -> int:
    """`value`, if it is a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)
