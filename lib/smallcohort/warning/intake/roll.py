"""Who is in a year's table: each row's id as typed, and which rows are one student's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from smallcohort.data.reading.columns import as_text
from smallcohort.data.screening.identifiers import is_student_id
from smallcohort.data.spelling import match_column, match_columns
from smallcohort.data.students import student_keys, tell_apart
from smallcohort.reprs import Short

POSITION = "row"


@dataclass(frozen=True, eq=False, repr=False)
class Roll(Short):
    ids: pd.Series  # as typed, or else each row's position in the file
    students: np.ndarray  # a code for each row, from 0

    @property
    def size(self) -> int:
        return int(self.students.max()) + 1

    def highest(self, values: np.ndarray) -> np.ndarray:
        """For each student, the highest value among their rows: the risk, or whether any row is at risk."""
        return pd.Series(values).groupby(self.students).max().to_numpy()

    def notes(self, year: str) -> list[str]:
        blank = 0 if self.ids.name == POSITION else student_keys(self.ids).isna().sum()
        return [f"{year} year's file: rows with no id, each counted as a student of its own: {blank:,}."] * bool(blank)


def find_id(table: pd.DataFrame, least: int = 1) -> str:
    """The fullest column that is headed like a student's id and has at least `least` values, if there is one."""
    found = max(
        (name for name in table if is_student_id(table[name])), key=lambda name: table[name].count(), default=""
    )
    return found if found and table[found].nunique() >= least else ""


def call(rows: pd.DataFrame, id_column: str, names: list[str]) -> Roll:
    """Without an id, rows are one student's if they share a full name or address. A first name alone is not enough."""
    if id_column:
        return Roll(as_text(rows[id_column]), tell_apart(rows, id_column))
    positions = pd.Series(rows.index + 1, index=rows.index, name=POSITION)
    full = len(names) > 1 or any(as_text(rows[name]).str.contains("[ ,@]").mean() > 0.8 for name in names)
    return Roll(positions, tell_apart(rows, "", names, least=1) if full else np.arange(len(rows)))


def call_again(rows: pd.DataFrame, id_column: str, names: list[str]) -> tuple[Roll, list[str]]:
    """This year's roll, and a caution if its ids are not where last year's were."""
    same = match_column(id_column, rows.columns) if id_column else None
    found = call(rows, same or find_id(rows), list(match_columns(names, rows.columns).values()))
    if same or not id_column:
        return (Roll(found.ids.rename(id_column), found.students) if same else found), []
    if found.ids.name != POSITION:
        return found, [f"This year's file has no {id_column!r}, so the ids were taken from {found.ids.name!r}."]
    return found, [
        f"This year's file has no {id_column!r}, so students go by their position. Add their ids under that header."
    ]


def named(rows: pd.DataFrame, id_column: str, names: list[str]) -> list[str]:
    """What to call each row's student: the id, or else the name, or else the position in the file."""
    called = pd.Series([f"row {position + 1}" for position in rows.index], rows.index, dtype="str")
    for column in [*reversed(names), *filter(None, [id_column])]:
        called = as_text(rows[column]).where(student_keys(rows[column]).notna(), called)
    return called.tolist()


def overlap(past: Roll, current: Roll) -> list[str]:
    if POSITION in (past.ids.name, current.ids.name):
        return []
    distinct = [student_keys(each.ids).dropna().drop_duplicates() for each in (past, current)]
    shared = pd.concat(distinct).duplicated().sum()
    note = f"{shared:,} of this year's ids are in last year's file too, so the model may have seen those students."
    return [note] * bool(shared)
