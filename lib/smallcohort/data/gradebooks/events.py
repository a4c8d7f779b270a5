"""One export of dated records, as it stood on a day, in columns that a teacher would recognise."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from smallcohort.data.reading.columns import BLANKS, MARK_CODES
from smallcohort.data.reading.table import interpret_cells
from smallcohort.data.scales import as_points
from smallcohort.data.spelling import fold
from smallcohort.errors import InputError
from smallcohort.reprs import Short

MARKS, ATTENDANCE, ACTIVITY = KINDS = "marks", "attendance", "activity"
SO_FAR = "average so far (%)"  # with work not handed in as 0: the baseline that a teacher has
RECENT = 14  # days
MOST_ITEMS = {MARKS: 40, ATTENDANCE: 0, ACTIVITY: 8}  # with more, an item gets no column of its own
USUAL_MAXIMA = np.array([1, 5, 10, 20, 25, 30, 40, 50, 60, 80, 100])
PRESENT = {"present", "p", "/", "\\", "here", "attended", "yes", "y", "true", "1", "late", "l", "tardy"}
ABSENT = {"absent", "a", "abs", "no", "n", "false", "0", "o", "excused", "unexcused", "ill", "i", "sick", "e", "u"}
OUT_OF = r" ?/ ?(\d+)$"
EXCUSED = {"ex", "exc", "excused", "exempt", "pending", "needs grading", "not graded"}


@dataclass(frozen=True, eq=False, repr=False)
class Events(Short):
    """`rows` has `student` (a place in the roster) and `day`, and perhaps `item`, `value` and `out_of`.

    Those three are numbers, or text as `layout.tidy` leaves it, which is interpreted only after the cut.
    """

    name: str
    rows: pd.DataFrame
    students: int
    kind: str = ""  # if not given, `worked_out` from the records
    header: str = ""  # of the values
    separator: str | None = None

    def upto(self, day: int) -> Self:
        rows = self.rows[self.rows["day"] <= day]
        text = {name: rows[name].cat.remove_unused_categories() for name in rows.select_dtypes("category")}
        return replace(self, rows=rows.assign(**text).sort_values("day", kind="stable", ignore_index=True))

    def numbers(self, column: str) -> np.ndarray:
        """NaN for what is no number. Letter grades count as points."""
        values = self.rows[column]
        if isinstance(values.dtype, pd.CategoricalDtype) and len(values):
            codes, bare = pd.factorize(values.cat.categories.str.replace(OUT_OF, "", regex=True))
            cells = pd.DataFrame({"value": pd.Categorical.from_codes(codes[values.cat.codes], bare)})
            values = as_points(interpret_cells(cells, [], self.separator, [])["value"])
        return values.to_numpy(float) if values.dtype.kind in "iuf" else np.full(len(values), np.nan)

    def coded(self, codes: set[str]) -> np.ndarray:
        """Whose value is one of these words."""
        values = self.rows["value"].astype("category").cat
        return np.append(values.categories.map(fold).isin(codes), False)[values.codes]

    def worked_out(self) -> str:
        """The kind of records, from their values and the header above them."""
        if self.kind or "value" not in self.rows:
            return self.kind or ACTIVITY
        header, filled = fold(self.header), ~self.coded({""})
        marked = bool(re.search("mark|score|grade|point|result|not[ae]|punkt", header))
        if (
            self.coded(PRESENT - {"1"} if marked else PRESENT).any()
            and self.coded(PRESENT | ABSENT)[filled].mean() > 0.9
        ):
            return ACTIVITY if re.search("click|count|view|visit", header) else ATTENDANCE
        counted = re.search("click|count|view|visit|minute|hour|time|duration", header)
        return MARKS if not counted and (marked or self.is_one_each()) else ACTIVITY

    def is_one_each(self) -> bool:
        """Whether students have about one record of an item, as with assignments."""
        return "item" in self.rows and self.rows.duplicated(["student", "item"]).mean() < 0.1

    def total(self, values: np.ndarray | float, where: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Each student's sum of `values` over some rows."""
        weights = np.broadcast_to(values, len(self.rows))[where]
        return np.bincount(self.rows["student"].to_numpy()[where], weights, self.students).astype(float)

    def mean(self, values: np.ndarray, where: np.ndarray | bool = True) -> np.ndarray:
        known = ~np.isnan(values) & where
        return _ratio(self.total(values, known), self.total(1, known))

    def days_since(self, day: int, where: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A student with no such record was last seen before the start."""
        last = np.full(self.students, -1)
        np.maximum.at(last, self.rows["student"].to_numpy()[where], self.rows["day"].to_numpy()[where])
        return (day - last).astype(float)


def features(years: list[Events], day: int, by_item: bool = True) -> list[pd.DataFrame]:
    """For each year, a row for each student, from the records up to `day` and no others.

    The first year decides what kind of records they are. `attrs["maxima"]` has what single marks are out of.
    """
    cuts = [events.upto(day) for events in years]
    kind, first, tables = cuts[0].worked_out(), cuts[0].rows, []
    items = list(first["item"].dropna().unique()) if by_item and "item" in first else []
    items = [item for item in items if item != ""] if len(items) <= MOST_ITEMS[kind] else []
    for cut in cuts:
        if kind == MARKS:
            columns, maxima = _marks(cut, day, bool(items))
        else:
            columns, maxima = _attendance(cut, day) if kind == ATTENDANCE else _activity(cut, day, items), {}
            if kind == ACTIVITY and "item" in first and re.search("(?i)hand|submi|assign|work", cut.name):
                columns["not handed in"] = _set_for_most(cut, np.ones(len(cut.rows), bool))[1]
        tables.append(
            pd.DataFrame({name if name in maxima else f"{cut.name}, {name}": each for name, each in columns.items()})
        )
        tables[-1] = tables[-1].round({name: 1 for name in tables[-1] if name not in maxima})
        tables[-1].attrs["maxima"] = maxima
    return tables


def _activity(events: Events, day: int, items: list[str]) -> dict[str, np.ndarray]:
    amounts = events.numbers("value") if "value" in events.rows else np.ones(len(events.rows))
    amounts = np.ones(len(amounts)) if np.isnan(amounts).all() else np.nan_to_num(amounts)
    age = day - events.rows["day"].to_numpy()
    recent, before = events.total(amounts, age < RECENT), events.total(amounts, age // RECENT == 1)
    columns = {
        "so far": events.total(amounts),
        f"last {RECENT} days": recent,
        "days since the last": events.days_since(day, amounts > 0),
    }
    columns |= {f"change on the {RECENT} days before": recent - before} if day >= RECENT else {}
    for item in items if len(items) > 1 else ():
        same = [name for name in events.rows["item"].unique() if fold(name) == fold(item)]
        columns[f"{item} so far"] = events.total(amounts, events.rows["item"].isin(same).to_numpy())
    return columns


def _attendance(events: Events, day: int) -> dict[str, np.ndarray]:
    present, absent = events.coded(PRESENT), events.coded(ABSENT)
    if "absen" in fold(events.header) and not events.coded({"present", "absent", "p", "a"}).any():  # Absent: yes
        present, absent = absent, present
    rate, recent = np.where(present | absent, 100.0 * present, np.nan), day - events.rows["day"].to_numpy() < RECENT
    return {
        "present so far (%)": events.mean(rate),
        f"present in the last {RECENT} days (%)": events.mean(rate, recent),
        "days since last present": events.days_since(day, present),
    }


def _marks(events: Events, day: int, by_item: bool) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    if "item" in events.rows:  # of several attempts, the latest counts
        events = replace(events, rows=events.rows.drop_duplicates(["student", "item"], keep="last"))
    rows, marks = events.rows, events.numbers("value")
    items = rows["item"].to_numpy() if "item" in rows else np.zeros(len(rows))
    stated, marked = _stated_maxima(events), ~np.isnan(marks)
    if not marked.any() and len(words := rows["value"][~events.coded({*BLANKS, *MARK_CODES})].dropna()):
        raise InputError(f"The records of {events.name!r} hold {words.iloc[0]!r} as a mark. Leave out their `value`.")
    highest = pd.Series(marks).groupby(items).transform("max").to_numpy()
    usual = np.maximum(USUAL_MAXIMA[np.searchsorted(USUAL_MAXIMA, highest).clip(max=len(USUAL_MAXIMA) - 1)], highest)
    percent = 100 * marks / np.where(stated > 0, stated, usual)
    excused = events.coded(EXCUSED)
    if "item" in rows:
        is_set, missed = _set_for_most(events, marked | excused)
        missed += events.total(1, ~marked & ~excused & ~is_set)
    else:
        missed = events.total(1, ~marked & ~excused)
    latest = pd.Series(percent).groupby(rows["student"].to_numpy()).agg(["last", "min"]).reindex(range(events.students))
    count, points = events.total(1, marked), events.total(percent, marked)
    columns = {
        SO_FAR: _ratio(points, count + missed),
        "average of work handed in (%)": _ratio(points, count),
        "latest (%)": latest["last"].to_numpy(),
        "lowest (%)": latest["min"].to_numpy(),
        "latest minus earlier (points)": latest["last"].to_numpy()
        - _ratio(points - latest["last"].to_numpy(), count - 1),
        "not handed in": missed,
        "days since the last": events.days_since(day, marked),
    }
    maxima = {}
    for item in [item for item in pd.unique(items) if item != ""] if by_item else ():
        columns[str(item)], maxima[str(item)] = events.mean(marks, items == item), stated[items == item].max()
    return columns, maxima


def _stated_maxima(events: Events) -> np.ndarray:
    """From a column of maxima, or from marks written as 14/20 or 85%; 0 where there is none."""
    if "out_of" in events.rows:
        return np.nan_to_num(events.numbers("out_of"))
    if not isinstance((values := events.rows["value"]).dtype, pd.CategoricalDtype):
        return np.zeros(len(values))
    texts = pd.Series(values.cat.categories, dtype="str").str.replace(r"^[\d.,]+ ?%$", "/100", regex=True)
    return texts.str.extract(OUT_OF)[0].astype(float).fillna(0).to_numpy()[values.cat.codes]


def _set_for_most(events: Events, done: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An item is set once half the students have done it. Gives the rows of such items, and each student's gaps."""
    first = done & ~events.rows.duplicated(["student", "item"]).to_numpy()
    items = pd.factorize(events.rows["item"], use_na_sentinel=False)[0]
    is_set = np.bincount(items, first) >= events.students / 2
    return is_set[items], is_set.sum() - events.total(1, first & is_set[items])


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)
