"""Errors whose message is meant for the user, and is shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real


class InputError(ValueError):
    """A file, option or setting cannot be used. The message names the cause and, where there is one, the fix."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return [f"{type(self).__name__}: {self}"]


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


def at_least(least: int, /, **counts: object) -> None:
    """Refuse, by its name, any parameter that is not a whole number of at least `least`."""
    for name, value in counts.items():
        check_count(name, value, least)


def between(low: float, high: float, /, **numbers: object) -> None:
    """Refuse, by its name, any parameter that is not a number strictly between `low` and `high`."""
    for name, value in numbers.items():
        if not isinstance(value, Real) or not low < float(value) < high:
            raise InputError(f"{name} must be above {low:g} and below {high:g}, not {value!r}.")
