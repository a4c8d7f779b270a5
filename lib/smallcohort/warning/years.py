"""Last year's students to learn from and this year's to rank, with only the columns that are safe to use."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from smallcohort.data.features import as_features, nominal_columns, set_aside, spelled_as_in
from smallcohort.data.outcome import Outcome, read_outcome
from smallcohort.data.reading.columns import as_text
from smallcohort.data.roles import Roles
from smallcohort.data.screening import identifiers, screen
from smallcohort.data.spelling import find_column, match_column
from smallcohort.data.students import student_codes, student_keys, tell_apart
from smallcohort.errors import InputError, Unsuitable
from smallcohort.warning.alignment import align, is_filled

LEAST_STUDENTS = 30
LEAST_IN_CLASS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Years:
    """`past`, `outcome`, `students` and `audit` share their rows: the past ones that have an outcome."""

    roles: Roles  # as worked out: columns spelled as in the file, and unsafe ones ignored
    table: pd.DataFrame  # those rows with every column, as read
    past: pd.DataFrame
    outcome: Outcome
    students: np.ndarray  # a code for each row; rows with one code stay on one side of a split
    audit: pd.DataFrame
    current: pd.DataFrame | None
    ids: pd.Series  # of the rows to rank: this year's, or else last year's
    left_out: dict[str, str]
    without_outcome: int
    notes: list[str]

    def __repr__(self) -> str:
        students = f"{self.past_students:,} past students, {self.students_to_rank:,} to rank"
        return f"Years({students}, {self.past.shape[1]} columns)"

    @property
    def ranked(self) -> pd.DataFrame:
        """The features of the rows to rank."""
        return self.past if self.current is None else self.current

    @property
    def past_students(self) -> int:
        return int(self.students.max()) + 1 if self.roles.id else len(self.past)

    @property
    def students_to_rank(self) -> int:
        return int(self.ranked_students.max()) + 1

    @cached_property
    def ranked_students(self) -> np.ndarray:
        """A code for the student of each row to rank."""
        return student_codes(self.ids)

    def label(self, column: str) -> str:
        return self.roles.label(column)


def prepare(table: pd.DataFrame, current: pd.DataFrame | None, roles: Roles) -> Years:
    """Give each column its role, and check that there is enough to learn from."""
    notes = [f"Last year's file: {note}" for note in table.attrs.get("notes", [])]
    notes += [f"This year's file: {note}" for note in (current.attrs if current is not None else {}).get("notes", [])]
    table = table.reset_index(drop=True)
    table.attrs = {}
    if current is not None and roles.id:
        find_column(roles.id, table.columns, Path(roles.file).name or "Last year's table")
        find_column(roles.id, current.columns, Path(roles.later).name or "This year's table")
    roles = _spelled(roles, table)
    outcome = read_outcome(
        table[roles.outcome].rename(roles.labels.get(roles.outcome, roles.outcome)), roles.pass_mark, roles.at_risk
    )
    rows = table.loc[outcome.values.index]

    left_out = set_aside(roles)
    # Where the outcome is a sum of columns, screening drops the last. That should be one that this year lacks anyway.
    candidates = table.columns.drop(list(left_out))
    candidates = sorted(candidates, key=lambda name: current is not None and not is_filled(name, current))
    unsafe = screen(table[candidates], outcome.values, outcome.at_risk)
    left_out |= unsafe
    students = tell_apart(rows, roles.id, identifiers.naming_columns(unsafe))
    _require_enough(outcome, students)

    features = rows.drop(columns=list(left_out))
    nominal = nominal_columns(features, roles)
    features = features.assign(**{name: as_text(features[name]) for name in nominal})
    ids = _ids(rows if current is None else current, roles)
    if current is not None:
        current, mismatched = align(features, current, notes)
        left_out |= mismatched
        features = features[current.columns]
        notes += _overlap(rows, ids, roles.id)
    if features.columns.empty:
        reasons = " ".join(f"{name!r}: {reason}" for name, reason in list(left_out.items())[-4:])
        raise Unsuitable(f"No column is left to predict {roles.outcome!r} from. {reasons}".strip())

    return Years(
        roles=replace(roles, ignore=[*roles.ignore, *unsafe], nominal=nominal),
        table=rows,
        past=_for_model(features, roles),
        outcome=outcome,
        students=students,
        audit=rows[roles.audit],
        current=None if current is None else _for_model(current, roles),
        ids=ids,
        left_out={name: left_out[name] for name in table if name in left_out and name != roles.outcome},
        without_outcome=len(table) - len(rows),
        notes=notes,
    )


def _spelled(roles: Roles, table: pd.DataFrame) -> Roles:
    """The roles with each column spelled as in the table, and with the id column found if none was named."""
    roles = spelled_as_in(table, roles, Path(roles.file).name or "Last year's table")
    outcome, ignore, audit = roles.outcome, roles.ignore, roles.audit
    candidates = [name for name in table if name != outcome and identifiers.is_student_id(table[name])]
    found = max(candidates, key=lambda name: table[name].count(), default="")
    id_column = roles.id or (found if found and table[found].nunique() >= LEAST_STUDENTS else "")
    if outcome in [id_column, *ignore, *audit]:
        raise InputError(f"{outcome!r} is the outcome, so it cannot also be the id, a group or ignored.")
    return replace(roles, id=id_column)


def _require_enough(outcome: Outcome, students: np.ndarray) -> None:
    at_risk = outcome.at_risk.to_numpy()
    total = students.max() + 1
    if total < LEAST_STUDENTS:
        raise Unsuitable(f"Too few students: {total} have an outcome, and at least {LEAST_STUDENTS} are needed.")
    span = ""
    if outcome.grade is not None and not outcome.letters:
        span = f" The grades run from {outcome.grade.min():g} to {outcome.grade.max():g}."
    if at_risk.all() or not at_risk.any():
        who = "every student is" if at_risk.all() else "no student is"
        raise Unsuitable(f"There is only one class: {who} at risk ({outcome.rule}).{span}")
    for state, members in (("at risk", at_risk), ("not at risk", ~at_risk)):
        if (count := len(np.unique(students[members]))) < LEAST_IN_CLASS:
            raise Unsuitable(
                f"Too few students are {state} ({outcome.rule}): {count}, and at least {LEAST_IN_CLASS} are needed."
            )


def _ids(table: pd.DataFrame, roles: Roles) -> pd.Series:
    """The id column as typed, or else each student's position in the file."""
    if roles.id and (match := match_column(roles.id, table.columns)):
        return as_text(table[match]).rename(roles.id)
    return pd.Series(table.index + 1, index=table.index, name="row")


def _overlap(past: pd.DataFrame, ids: pd.Series, id_column: str) -> list[str]:
    shared = (
        student_keys(ids).dropna().drop_duplicates().isin(student_keys(past[id_column])).sum()
        if ids.name == id_column
        else 0
    )
    note = f"{shared:,} of this year's ids are in last year's file too, so the model may have seen those students."
    return [note] if shared else []


def _for_model(table: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Numbers as floats, and text as categoricals, which are small to send to a worker."""
    features = as_features(table, roles).reset_index(drop=True)
    return features.astype(
        {name: float if kind.kind in "biuf" else "category" for name, kind in features.dtypes.items()}
    )
