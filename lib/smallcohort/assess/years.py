"""Last year's students to learn from and this year's to rank, with only the columns that are safe to use."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from smallcohort.assess.alignment import align, is_filled
from smallcohort.data import identifiers
from smallcohort.data.cohort import Cohort
from smallcohort.data.columns import BLANKS
from smallcohort.data.formats import cell_text
from smallcohort.data.letters import holds_letters, letter_points
from smallcohort.data.outcome import Outcome, read_outcome
from smallcohort.data.roles import Roles
from smallcohort.data.screening import screen
from smallcohort.data.spelling import find_column, match_column, names_an_id
from smallcohort.data.table import read_table
from smallcohort.errors import InputError, Unsuitable
from smallcohort.evaluation.splits import student_codes

LEAST_STUDENTS = 30
LEAST_IN_CLASS = 5
HELD_BACK = 0.25


@dataclass(frozen=True, eq=False)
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

    @property
    def ranked(self) -> pd.DataFrame:
        """The features of the rows to rank."""
        return self.past if self.current is None else self.current

    @property
    def past_students(self) -> int:
        return int(self.students.max()) + 1 if self.roles.id else len(self.past)

    @property
    def ranked_students(self) -> np.ndarray:
        """A code for the student of each row to rank."""
        return _by_id(self.ids)

    def label(self, column: str) -> str:
        return self.roles.labels.get(column, column.replace("_", " "))


def from_files(roles: Roles) -> Years:
    """Read a school's two files, `roles.file` and `roles.later`."""
    text = [roles.id] if roles.id else []
    past = read_table(roles.file, text=[*text, roles.outcome] if roles.at_risk else text)
    current = read_table(roles.later, text=text) if roles.later else None
    if current is not None and roles.id:
        find_column(roles.id, past.columns, Path(roles.file).name)
        find_column(roles.id, current.columns, Path(roles.later).name)
    return prepare(past, current, roles)


def from_cohort(cohort: Cohort, groups: list[str], seed: int) -> tuple[Years, Outcome | None]:
    """A cohort and its later year group, or else a held-back quarter of it. Also this year's outcome, if known.

    Those of `groups` that the cohort has are audited, unless it names audit columns itself.
    """
    past = cohort.table
    present = [name for name in groups if match_column(name, past.columns)]
    roles = replace(cohort.roles, name=cohort.name, audit=cohort.roles.audit or present)
    if roles.later:
        current = cohort.read(roles.later, text=[roles.id, *roles.nominal])
    else:
        students = _students(past, roles.id, [])
        drawn = np.random.default_rng(seed).permutation(students.max() + 1)
        held_back = drawn[students] < HELD_BACK * len(drawn)
        past, current = past[~held_back], past[held_back]
    try:
        column = current[find_column(roles.outcome, current, "")].reset_index(drop=True)
        known = read_outcome(column, roles.pass_mark, roles.at_risk)
    except InputError:
        known = None
    try:
        return prepare(past, current, roles), known
    except Unsuitable as error:
        raise Unsuitable(
            f"{error}{'' if roles.later else ' That is after a quarter is held back as this year.'}"
        ) from None


def prepare(table: pd.DataFrame, current: pd.DataFrame | None, roles: Roles) -> Years:
    """Give each column its role, and check that there is enough to learn from."""
    notes = [f"Last year's file: {note}" for note in table.attrs.get("notes", [])]
    notes += [f"This year's file: {note}" for note in (current.attrs if current is not None else {}).get("notes", [])]
    table = table.reset_index(drop=True)
    table.attrs = {}
    roles = _spelled(roles, table)
    outcome = read_outcome(
        table[roles.outcome].rename(roles.labels.get(roles.outcome, roles.outcome)), roles.pass_mark, roles.at_risk
    )
    rows = table.loc[outcome.values.index]

    left_out = dict.fromkeys(roles.ignore, "You asked to ignore it.")
    left_out |= dict.fromkeys(roles.audit, "It is a group to audit, so it is not used to predict.")
    left_out |= {roles.id: identifiers.ID} if roles.id else {}
    # Where the outcome is a sum of columns, screening drops the last. That should be one that this year lacks anyway.
    candidates = table.columns.drop([*left_out, roles.outcome])
    candidates = sorted(candidates, key=lambda name: current is not None and not is_filled(name, current))
    unsafe = screen(table[candidates], outcome.values, outcome.at_risk)
    left_out |= unsafe
    students = _students(rows, roles.id, [n for n in unsafe if unsafe[n] in (identifiers.NAME, identifiers.EMAIL)])
    _require_enough(outcome, students)

    features = rows.drop(columns=[*left_out, roles.outcome])
    nominal = [name for name in features if name in roles.nominal or names_an_id(name)]
    features = features.assign(**{name: _as_text(features[name]) for name in nominal})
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
        past=_for_model(features),
        outcome=outcome,
        students=students,
        audit=rows[roles.audit],
        current=None if current is None else _for_model(current),
        ids=ids,
        left_out={name: left_out[name] for name in table if name in left_out},
        without_outcome=len(table) - len(rows),
        notes=notes,
    )


def _spelled(roles: Roles, table: pd.DataFrame) -> Roles:
    """The roles with each column spelled as in the table, and with the id column found if none was named."""

    def find(name: str) -> str:
        return find_column(name, table.columns, Path(roles.file).name)

    outcome = find(roles.outcome)
    if f"{outcome} (2)" in table:
        raise InputError(f"Two columns are headed {outcome!r}. Rename the one that is not the outcome.")
    ignore, audit = (list(dict.fromkeys(map(find, names))) for names in (roles.ignore, roles.audit))
    candidates = [name for name in table if name != outcome and identifiers.is_student_id(table[name])]
    found = max(candidates, key=lambda name: table[name].count(), default="")
    id_column = find(roles.id) if roles.id else found if found and table[found].nunique() >= LEAST_STUDENTS else ""
    if outcome in [id_column, *ignore, *audit]:
        raise InputError(f"{outcome!r} is the outcome, so it cannot also be the id, a group or ignored.")
    return replace(roles, outcome=outcome, id=id_column, ignore=ignore, audit=audit)


def _students(rows: pd.DataFrame, id_column: str, names: list[str]) -> np.ndarray:
    """Tell students apart by id; failing that by name; failing that, take identical long rows for copies."""
    if id_column:
        return _by_id(rows[id_column])
    for columns in ([names] if names else []) + ([list(rows)] if rows.shape[1] >= 8 else []):
        codes = rows.groupby(columns, dropna=False, sort=False, observed=True).ngroup().to_numpy()
        if codes.max() >= LEAST_STUDENTS:
            return codes
    return np.arange(len(rows))


def _by_id(ids: pd.Series) -> np.ndarray:
    lower = ids.astype("str").str.lower()
    return student_codes(lower.mask(lower.isin(BLANKS)))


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
        return _as_text(table[match]).rename(roles.id)
    return pd.Series(table.index + 1, index=table.index, name="row")


def _overlap(past: pd.DataFrame, ids: pd.Series, id_column: str) -> list[str]:
    shared = ids.dropna().drop_duplicates().isin(_as_text(past[id_column])).sum() if ids.name == id_column else 0
    note = f"{shared:,} of this year's ids are in last year's file too, so the model may have seen those students."
    return [note] if shared else []


def _as_text(column: pd.Series) -> pd.Series:
    return column if column.dtype == "str" else column.astype(object).map(cell_text, na_action="ignore").astype("str")


def _for_model(features: pd.DataFrame) -> pd.DataFrame:
    """Letter grades as points, and text as categoricals, which are small to send to a worker."""
    columns = {}
    for name, column in features.items():
        if holds_letters(column):
            column = letter_points(column)
        columns[name] = column.astype(float if pd.api.types.is_numeric_dtype(column) else "category")
    return pd.DataFrame(columns).reset_index(drop=True)
