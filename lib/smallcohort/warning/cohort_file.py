"""The column roles that were worked out, as a cohort file on which every study can run."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from smallcohort.data.letters import holds_letters, letter_points
from smallcohort.data.roles import Roles
from smallcohort.data.spelling import words
from smallcohort.warning.years import Years

GRADE_HEADER = re.compile(
    r"\b(grades?|marks?|scores?|gpa|tests?|exams?|quiz\w*|mock|midterm|term|period|semester|notas?|note|[gpqt] ?\d)\b"
)
OTHER_HEADER = re.compile(r"\b(absen\w+|attendance|hours|time|level|count|taken|missed)\b")
LEAST_CORRELATION = 0.3
LEAST_IN_BAND = 10


def worked_out_roles(years: Years) -> Roles:
    """This year's file has no outcomes and so no part in the studies; a column that it lacks stays usable."""
    outcome = years.outcome
    pass_mark = years.roles.pass_mark if outcome.letters else outcome.pass_mark
    if isinstance(pass_mark, float) and pass_mark.is_integer():
        pass_mark = int(pass_mark)
    return replace(years.roles, later="", pass_mark=pass_mark, bands=_bands(years), earlier_grades=_earlier(years))


def _bands(years: Years) -> list[float]:
    """The pass mark, then the passing students in up to three bands of about equal size."""
    grade, pass_mark = years.outcome.grade, years.outcome.pass_mark
    if grade is None or pass_mark is None:
        return []
    edges = [pass_mark]
    for edge in grade[grade >= pass_mark].quantile([1 / 3, 2 / 3], interpolation="higher"):
        if min(grade.between(edges[-1], edge, inclusive="left").sum(), (grade >= edge).sum()) >= LEAST_IN_BAND:
            edges.append(edge)
    return [int(edge) if float(edge).is_integer() else float(edge) for edge in edges]


def _earlier(years: Years) -> list[str]:
    """Columns that are headed like a grade and go with the outcome, in the order of the file."""
    roles, outcome = years.roles, years.outcome
    success = ~outcome.at_risk if outcome.grade is None else outcome.grade
    names = []
    for name in years.table.columns.difference([roles.outcome, roles.id, *roles.ignore, *roles.audit], sort=False):
        column, header = years.table[name], " ".join(words(name))
        column = letter_points(column) if holds_letters(column) else column
        if name in roles.nominal or not pd.api.types.is_numeric_dtype(column) or column.nunique() < 3:
            continue
        with np.errstate(invalid="ignore", divide="ignore"):
            related = column.corr(success.astype(float)) >= LEAST_CORRELATION
        if related and GRADE_HEADER.search(header) and not OTHER_HEADER.search(header):
            names.append(name)
    return names
