"""A gradebook with one row for each student and assignment, as one row a student."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from smallcohort.data.gradebooks import oneroster
from smallcohort.data.reading.columns import as_text
from smallcohort.data.reading.formats import MAX_COLUMNS
from smallcohort.data.roles import Roles
from smallcohort.data.scales import as_points
from smallcohort.data.screening.identifiers import is_student_id
from smallcohort.data.spelling import fold, fold_all, match_column
from smallcohort.data.students import check_ids, student_keys
from smallcohort.errors import InputError

ITEM = r"(grade )?(assignment|assessment|item|activity|task|quiz|test|exam|work|aufgabe)( ?(name|title))?|title"
VALUE = r"(raw |student )?(score|mark|grade|result|points|value|note|punkte)s?( (earned|awarded|obtained))?"
MAXIMUM = r"(points|marks|score) (possible|available)|possible( points)?|max(imum|\.)?( ?(points|marks?|score))?|out of"
STUDENT = r"(student|pupil|learner)( name)?|(full )?name|e-?mail( address)?"
FINAL = r"(final|course|overall|semester|term) (grade|mark|score|total|result)|final|overall|total"


def by_student(table: pd.DataFrame, roles: Roles, learn_from: bool = True) -> tuple[pd.DataFrame, Roles]:
    """A long gradebook reshaped, with the roles that fit it. Any other table, such as one row a course, stays as it is.

    In a table to `learn_from`, an outcome that names the column of marks means the assignment that is the final grade.
    """
    attrs, long = table.attrs, table
    if oneroster.is_results(table):
        long, roles = oneroster.with_titles(table), replace(roles, id=roles.id or oneroster.STUDENT)
    student = _student_column(long, roles)
    if student is None or not long[student].duplicated().any():
        return table, roles
    check_ids(long[student])
    long = long.copy(deep=False)
    long.attrs, keys, outcome = {}, student_keys(long[student]), match_column(roles.outcome, long.columns)
    varies = long.groupby(keys).nunique().max() > 1
    varying = [name for name in long if varies[name] and name != student]
    item, value = _headed(ITEM, varying), _headed(VALUE, varying)
    if outcome in varying and (outcome != value or item is None):
        return table, roles  # each row is a case with an outcome of its own
    if item is None or not _one_row_each(long, keys, item, repeats=2):
        item = next((name for name in varying if name != value and _one_row_each(long, keys, name)), None)
        if item is None or outcome in varying:
            return table, roles

    maximum = _headed(MAXIMUM, list(long))
    values = [value] if value else [name for name in varying if name not in (item, maximum)]
    wide, maxima = _pivoted(long[keys.notna()], keys.dropna(), item, values, maximum)
    own = long.drop(columns=[*varying, *filter(None, [maximum])], errors="ignore").groupby(keys, sort=False).first()
    wide = own.join(wide.rename(columns={name: f"{name} (assignment)" for name in own})).reset_index(drop=True)
    notes = [f"It has one row for each student and {item!r}, and was reshaped to one row a student."]
    if keys.isna().any():
        notes.append(f"Rows with no {student!r}, which were not used: {keys.isna().sum():,}.")
    if learn_from and outcome in varying:
        roles = replace(roles, outcome=_final_item(wide.columns.drop(own.columns), roles.outcome))
        notes.append(f"The outcome is the assignment {roles.outcome!r}.")
    wide.attrs = attrs | {"notes": [*attrs.get("notes", []), *notes], "maxima": maxima}
    return wide, replace(roles, id=roles.id or student)


def _headed(pattern: str, names: list[str]) -> str | None:
    return next((name for name in names if re.fullmatch(pattern, fold(name))), None)


def _student_column(table: pd.DataFrame, roles: Roles) -> str | None:
    if roles.id:
        return match_column(roles.id, table.columns)
    ids = [name for name in table if is_student_id(table[name])]
    by_name = _headed(STUDENT, list(table)) if _headed(ITEM, list(table)) else None
    return min(ids, key=lambda name: table[name].nunique(), default=by_name)


def _one_row_each(table: pd.DataFrame, keys: pd.Series, item: str, repeats: float = 1.02) -> bool:
    """Whether students have several of a short list of items, each about once."""
    rows, items = len(table), table[item].nunique()
    pairs = table.groupby([keys, item], observed=True).ngroups
    shared = items <= max(pairs / 5, pairs / keys.nunique()) and table[item].notna().mean() > 0.98
    return bool(shared and rows <= repeats * pairs and pairs >= 1.5 * keys.nunique() and items <= MAX_COLUMNS)


def _pivoted(
    long: pd.DataFrame, keys: pd.Series, item: str, values: list[str], maximum: str | None
) -> tuple[pd.DataFrame, dict[str, float]]:
    """A column for each item and value. Of several attempts, the highest mark counts."""
    titles = as_text(long[item])
    titles = titles.groupby(fold_all(titles)).transform("first")
    if long[item].dtype.kind in "iuf":
        titles = f"{item} " + titles
    columns: dict[str, pd.Series] = {}
    for value in values:
        best = np.argsort(-as_points(long[value]).rank().fillna(0).to_numpy(), kind="stable")
        cells = long[value].iloc[best].groupby([keys, titles]).first().unstack()
        columns |= {
            title if len(values) == 1 else f"{title}: {value}": cells[title] for title in titles.dropna().unique()
        }
    limits = pd.to_numeric(long[maximum], errors="coerce").groupby(titles).max() if maximum else pd.Series()
    return pd.DataFrame(columns), limits[limits > 0].to_dict()


def _final_item(titles: pd.Index, outcome: str) -> str:
    finals = [title for title in titles if re.fullmatch(FINAL, fold(title))]
    if len(finals) != 1:
        raise InputError(
            f"The file has one row an assignment, and {outcome!r} holds all their marks. Give the title of the "
            f"assignment to predict as the outcome, such as {(finals or list(titles))[-1]!r}."
        )
    return finals[0]
