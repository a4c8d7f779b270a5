"""What an export's headers say: each assignment's title and maximum, and which columns are no marks."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from smallcohort.data.gradebooks.systems import SYSTEMS, System
from smallcohort.data.spelling import squeeze


@dataclass(frozen=True)
class Headers:
    """By header. A title is the same from year to year: it has no id, and no number for a repeat."""

    titles: dict[str, str]
    maxima: dict[str, float]
    left_out: dict[str, str] = field(default_factory=dict)
    work: list[str] = field(default_factory=list)  # the columns that the export calls assignments

    @cached_property
    def by_title(self) -> dict[str, list[str]]:
        """The headers under each title. Several mean that a header is repeated."""
        groups: dict[str, list[str]] = {}
        for name in (name for name in self.titles if name not in self.left_out):
            groups.setdefault(squeeze(self.titles[name]), []).append(name)
        return groups

    @cached_property
    def unique_titles(self) -> dict[str, str]:
        return {name: self.titles[name] for name, *others in self.by_title.values() if not others}


def read_headers(table: pd.DataFrame, maxima: dict[str, float]) -> Headers:
    """For a table from no known system, each title is the header itself. `maxima` were stated in its cells."""
    names, repeat = set(table.columns), re.compile(r"(.+) \([2-9]\)")
    titles = {name: found[1] if (found := repeat.fullmatch(name)) and found[1] in names else name for name in table}
    headers = Headers(titles, {name: top for name, top in maxima.items() if name in names})
    if system := next((each for each in SYSTEMS if any(_matches(each.signature, name) for name in table)), None):
        _apply(system, table, headers)
    return headers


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
        if parts["title"] != name:
            headers.titles[name] = parts["title"]
            headers.work.append(name)
        form = (parts.get("form") or "").lower()
        first, first_form = first_forms.setdefault(squeeze(parts["title"]), (name, form))
        if form != first_form:
            headers.left_out[name] = f"It is the same mark as {first!r}, in another form."
        if re.search("p[eo]u?rcent|prozent", form):
            headers.maxima[name] = 100
        elif parts.get("maximum") and "weighted" not in form:
            headers.maxima[name] = float(re.sub(r",(?=\d{3})", "", parts["maximum"]).replace(",", "."))


def _matches(pattern: str, header: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, unicodedata.normalize("NFKC", header), re.IGNORECASE) if pattern else None
