"""A cohort file's `[[records]]`: both years' rosters and exports, and their tables as of any day."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from smallcohort.data.gradebooks.events import KINDS, MARKS, RECENT, SO_FAR, Events, features
from smallcohort.data.reading import layout
from smallcohort.data.reading.columns import BLANKS, as_text
from smallcohort.data.reading.dates import MOST_DAYS, days_since
from smallcohort.data.reading.logs import read_log
from smallcohort.data.reading.table import naming
from smallcohort.data.roles import RecordsSection, Roles
from smallcohort.data.spelling import find_column, fold_all
from smallcohort.data.students import check_ids, student_codes, student_keys
from smallcohort.errors import InputError
from smallcohort.reprs import Short

YEARS = "last year's", "this year's"


@dataclass(frozen=True, eq=False, repr=False)
class Term(Short):
    """`rosters` holds last year's table and perhaps this year's. `students` numbers each row as its events do."""

    rosters: list[pd.DataFrame]
    students: list[np.ndarray]
    exports: list[list[Events]]  # each in both years
    start: date | None = None  # of the last of the years
    notes: list[list[str]] = field(default_factory=lambda: [[], []])

    def day(self, as_of: date | int | str | None) -> int:
        """Days since the start, from a date or a number. By default, the day of this year's latest record."""
        if as_of is None:
            if len(self.rosters) == 1 or (latest := self.last_day(1)) < 0:
                raise InputError("Say on which day to cut the records, with --as-of or `as_of` in the cohort file.")
            return latest
        day = days_since(pd.Series([str(as_of)], dtype="str"), self.start)[0] if _is_day(as_of, self.start) else np.nan
        if not 0 <= day <= MOST_DAYS:
            began = f"on or after {self.start}, such as {self.start + timedelta(42)}, or " if self.start else ""
            raise InputError(f"The day {str(as_of)!r} must be {'a date ' * bool(began)}{began}a number of days from 0.")
        return int(day)

    def only(self, year: int, rows: np.ndarray) -> "Term":
        """One year, and these rows of its roster."""
        kept, students = np.unique(self.students[year][rows], return_inverse=True)
        exports = []
        for events in (export[year] for export in self.exports):
            own = events.rows[events.rows["student"].isin(kept)]
            exports.append(
                [replace(events, rows=own.assign(student=kept.searchsorted(own["student"])), students=len(kept))]
            )
        return Term([self.rosters[year].iloc[rows]], [students], exports)

    def last_day(self, year: int) -> int:
        return max(int(export[year].rows["day"].to_numpy().max(initial=-1)) for export in self.exports)

    def tables(self, day: int, by_item: bool = True) -> list[pd.DataFrame]:
        """Each roster, with what the records up to `day` say of each student. Nobody is dropped for having none."""
        parts, tables = [features(export, day, by_item) for export in self.exports], []
        for year, (roster, students) in enumerate(zip(self.rosters, self.students, strict=True)):
            maxima = {name: top for part in parts for name, top in part[year].attrs["maxima"].items()}
            added = pd.concat([part[year] for part in parts], axis=1).iloc[students].set_axis(roster.index)
            added = added.loc[:, ~added.columns.duplicated()]
            # Where the roster has a column of that name, it may have been filled in after the day.
            table = pd.concat([roster.drop(columns=added.columns, errors="ignore"), added], axis=1)
            table.attrs = roster.attrs | {
                "maxima": roster.attrs.get("maxima", {}) | {name: top for name, top in maxima.items() if top},
                "notes": [*roster.attrs.get("notes", []), *self.notes[year]],
                "dated": list(added),
                "summaries": [name for name in added if name not in maxima],
                "day": day,
                "date": self.start and str(self.start + timedelta(day)),
            }
            tables.append(table)
        return tables

    def check_up_to_date(self, day: int) -> None:
        """An export that stops early, or a wrong `later_start`, would make every student look absent."""
        for past, current in self.exports if len(self.rosters) > 1 else ():
            counts = [each.rows["day"].between(day - RECENT + 1, day).sum() / each.students for each in (past, current)]
            so_far = [(each.rows["day"] <= day).sum() / each.students for each in (past, current)]
            daily = past.rows.loc[past.rows["day"].between(day - RECENT + 1, day), "day"].nunique() >= RECENT / 2
            if (so_far[0] >= 1 and not so_far[1]) or (daily and counts[0] >= 1 and not counts[1]):
                raise InputError(
                    f"This year's records of {current.name!r} have nothing in the {RECENT} days up to day {day}, and "
                    "last year's do. Export them again, check `later_start`, or give an earlier --as-of."
                )


def marks_so_far(table: pd.DataFrame) -> list[str]:
    """The columns that hold an average of the marks so far."""
    return [name for name in table if name.endswith(f", {SO_FAR}")]


def read_term(roles: Roles, folder: Path, read: Callable[[str], pd.DataFrame]) -> Term:
    """`read` opens a roster or a built-in table."""
    if not roles.id:
        raise InputError("The cohort file needs `id`, to match its students with their [[records]].")
    rosters = [read(name) for name in (roles.file, roles.later) if name]
    ids = [
        roster[find_column(roles.id, roster.columns, f"{which} table")]
        for roster, which in zip(rosters, YEARS, strict=False)
    ]
    students, starts = [student_codes(as_text(each)) for each in ids], [roles.start, roles.later_start]
    exports: list[list[Events]] = []
    notes: list[list[str]] = [[], []]
    for section in (RecordsSection(**values) for values in roles.records):
        _check(section, len(rosters))
        name = section.name or re.sub(r"[\W\d_]+", " ", Path(section.file).stem).strip().capitalize() or "Records"
        name += f" {len(exports) + 1}" * any(export[0].name == name for export in exports)
        exports.append([])
        for year, file in enumerate([section.file, section.later][: len(rosters)]):
            headers = {
                role: header
                for role in ("student", "date", "item", "value", "out_of")
                if (header := getattr(section, role))
            }
            if file.startswith("builtin:"):
                cells = layout.tidy(read(file)[list(headers.values())].apply(as_text))
            else:
                cells = read_log(folder / file, list(headers.values()), roles.encoding or None)
            with naming(Path(file)):
                rows = _dated(
                    cells.set_axis(list(headers), axis=1),
                    ids[year],
                    students[year],
                    starts[year],
                    section,
                    notes[year],
                    name,
                )
            count, separator = int(students[year].max()) + 1, cells.attrs.get("separator")
            exports[-1].append(Events(name, rows, count, section.kind, section.value, separator))
    return Term(rosters, students, exports, starts[len(rosters) - 1], notes)


def _check(section: RecordsSection, years: int) -> None:
    where = f"The [[records]] of {section.file}"
    if years > 1 and not section.later:
        raise InputError(f"{where} need `later`: this year's export of the same records.")
    if section.kind not in ("", *KINDS) or (section.kind in (MARKS, KINDS[1]) and not section.value):
        raise InputError(f"{where}: `kind` is one of {', '.join(KINDS)}, and the first two need `value`.")
    headers = list(filter(None, [section.student, section.date, section.item, section.value, section.out_of]))
    if len(set(headers)) < len(headers):
        raise InputError(f"{where} give one column two roles.")


def _dated(
    cells: pd.DataFrame,
    ids: pd.Series,
    students: np.ndarray,
    start: date | None,
    section: RecordsSection,
    notes: list[str],
    name: str,
) -> pd.DataFrame:
    """The rows that are of a student of the roster and have a date, with `student` and `day` as numbers."""
    logged = pd.Series(cells["student"].cat.categories, dtype="str", name=section.student)
    check_ids(logged)
    student = _places(logged, ids, students)[cells["student"].cat.codes]
    if len(cells) and (student < 0).all():
        raise InputError(
            f"none of its {section.student!r} is among that year's {ids.name!r}. Are the years the right way round?"
        )
    if strangers := int((student < 0).sum()):
        notes.append(f"Records of {name!r} that are of no listed student, and were not used: {strangers:,}.")
    cells = cells.assign(student=student)[student >= 0]
    dates = cells.pop("date").cat.remove_unused_categories().cat
    texts = pd.Series(dates.categories, dtype="str")
    days = days_since(texts, start, section.day_first)
    if len(unread := texts[np.isnan(days) & ~texts.str.lower().isin(BLANKS)]):
        raise InputError(
            f"{unread.iloc[0]!r} in {section.date!r} is no date. Write dates with their year, as in 2025-09-14."
        )
    day = days[dates.codes]
    if undated := int(np.isnan(day).sum()):
        notes.append(f"Records of {name!r} that have no date, and were not used: {undated:,}.")
    if "item" in cells:
        titles = pd.Series(cells["item"].cat.categories, dtype="str")
        codes, spellings = pd.factorize(titles.groupby(fold_all(titles)).transform("first"))
        cells["item"] = pd.Categorical.from_codes(codes[cells["item"].cat.codes], spellings)
    rows = cells.assign(day=day)[~np.isnan(day)].astype({"day": "int32", "student": "int32"})
    rows.attrs = {}
    return rows


def _places(logged: pd.Series, ids: pd.Series, students: np.ndarray) -> np.ndarray:
    """Each logged id's student, or -1. A spreadsheet may have taken the leading zeros off either side."""
    keys, known = student_keys(logged), pd.Series(students, student_keys(ids)).loc[lambda each: each.index.notna()]
    known = known[~known.index.duplicated()]
    bare = known.set_axis(known.index.str.replace(r"^0+(\d+)$", r"\1", regex=True))
    loosely = keys.str.replace(r"^0*(\d+)(\.0)?$", r"\1", regex=True).map(bare[~bare.index.duplicated(keep=False)])
    return keys.map(known).fillna(loosely).fillna(-1).to_numpy(int)


def _is_day(as_of: object, start: date | None) -> bool:
    return bool(re.fullmatch(r"\d{1,4}" + r"|\d{4}-\d\d-\d\d" * (start is not None), str(as_of)))
