"""What an export's headers say: each assignment's title and maximum, and which columns are no marks."""

import re
import unicodedata
from dataclasses import dataclass, field

import pandas as pd

from smallcohort.data.gradebooks.systems import SYSTEMS, System
from smallcohort.data.spelling import match_column, squeeze


@dataclass(frozen=True)
class Headers:
    """By header. A title is the same from year to year: it has no id, and no number for a repeat."""

    titles: dict[str, str]
    maxima: dict[str, float]
    left_out: dict[str, str] = field(default_factory=dict)


def read_headers(table: pd.DataFrame) -> Headers:
    """For a table from no known system, each title is the header itself."""
    names, repeat = set(table.columns), re.compile(r"(.+) \([2-9]\)")
    titles = {name: found[1] if (found := repeat.fullmatch(name)) and found[1] in names else name for name in table}
    headers = Headers(titles, dict(table.attrs.get("maxima", {})))
    if system := next((each for each in SYSTEMS if any(_matches(each.signature, name) for name in table)), None):
        _apply(system, table, headers)
    return headers


def outcome_is_known(table: pd.DataFrame, outcome: str) -> bool:
    """Whether a later year's table holds the outcome. An export's own total does not count while work is unset."""
    if (column := match_column(outcome, table.columns)) is None or table[column].isna().all():
        return False
    left_out = read_headers(table).left_out
    return column not in left_out or not table.drop(columns=list(left_out)).isna().all().any()


def _apply(system: System, table: pd.DataFrame, headers: Headers) -> None:
    first_forms: dict[str, tuple[str, str]] = {}
    for name in table:
        parts = found.groupdict() if (found := _matches(system.work, name)) else {}
        if _matches(system.totals, name):
            headers.left_out[name] = f"It is a running total from {system.name}, which changes as work is set."
        elif _matches(system.office, name):
            headers.left_out[name] = f"It is one of {system.name}'s own columns, and no mark."
        if found := _matches(system.maximum, name):
            headers.maxima[found["title"]] = float(pd.to_numeric(table[name], errors="coerce").max())
        if not parts:
            continue
        headers.titles[name] = headers.titles[name] if parts["title"] == name else parts["title"]
        form = (parts.get("form") or "").lower()
        first, first_form = first_forms.setdefault(squeeze(parts["title"]), (name, form))
        if form != first_form:
            headers.left_out[name] = f"It is the same mark as {first!r}, in another form."
        if "percent" in form:
            headers.maxima[name] = 100
        elif parts.get("maximum") and "weighted" not in form:
            headers.maxima[name] = float(re.sub(r",(?=\d{3})", "", parts["maximum"]).replace(",", "."))


def _matches(pattern: str, header: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, unicodedata.normalize("NFKC", header), re.IGNORECASE) if pattern else None
