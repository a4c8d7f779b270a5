"""Matching headers and categories that differ only in letter case or spacing."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache

import pandas as pd

from smallcohort.errors import InputError, suggestion

ID_WORDS = frozenset(
    {"id", "ids", "identifier", "uuid", "guid", "upn", "uln", "ssn", "login", "username", "userid", "studentid"}
    | {"matricule", "matrícula", "matrikelnummer"}
)
NUMBERED_PERSON = re.compile(r"(student|pupil|candidate|roll|admission|registration|seat) (no|nr|num|number|code)")


def fold(name: object) -> str:
    """The form in which two spellings are compared: lower case, single spaces, underscores as spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().replace("_", " ").split())


def fold_all(names: pd.Series) -> pd.Series:
    """`fold` for a column of text. Blanks stay blank."""
    plain = names.str.fullmatch("[!-^`-~]*") | names.isna()  # no space, underscore or accent: most ids
    return names.str.lower().mask(~plain, names[~plain].map(cache(fold)))


def words(header: object) -> list[str]:
    """The lower-case words of a header, so that `StudentID` and `student_id` give the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(header))
    return re.findall(r"[^\W_]+", spaced.casefold())


def names_an_id(header: object) -> bool:
    parts = words(header)
    return not ID_WORDS.isdisjoint(parts) or NUMBERED_PERSON.fullmatch(" ".join(parts)) is not None


def some(names: Iterable[object], most: int = 10) -> str:
    """The first few, and how many more there are."""
    names = list(names)
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def match_column(name: str, columns: Iterable[str]) -> str | None:
    """The column that `name` means, or None."""
    return match_columns([name], columns).get(name)


def match_columns(names: Iterable[str], columns: Iterable[str]) -> dict[str, str]:
    """The column that each of `names` means, for those that mean one."""
    exact = dict.fromkeys(columns)
    squeezed = {squeeze(column): column for column in reversed(exact)}
    found = {name: name if name in exact else squeezed.get(squeeze(name)) for name in names}
    return {name: column for name, column in found.items() if column is not None}


@lru_cache(maxsize=2**14)
def squeeze(header: object) -> str:
    """A header without case or spacing."""
    return fold(header).replace(" ", "")


def find_column(name: str, columns: Iterable[str], where: str) -> str:
    """The column that `name` means. A name that is not there is refused with the nearest one."""
    columns = list(columns)
    found = name if name in columns else match_column(name, columns)
    if found is None:
        raise InputError(f"{where} has no column {name!r}. {suggestion(name, columns)}")
    return found
