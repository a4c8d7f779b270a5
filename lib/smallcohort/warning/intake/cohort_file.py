"""The column roles that were worked out, as a cohort file on which every study can run."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from smallcohort.data.gradebooks.headers import read_headers
from smallcohort.data.roles import Roles
from smallcohort.data.scales import as_points
from smallcohort.data.spelling import words
from smallcohort.warning.intake.years import Years

GRADE_HEADER = re.compile(
    r"\b(grades?|marks?|scores?|gpa|tests?|exams?|quiz\w*|mock|midterm|term|period|semester|notas?|note|[gpqt] ?\d)\b"
)
OTHER_HEADER = re.compile(r"\b(absen\w+|attendance|hours|time|level|count|taken|missed)\b")
LEAST_CORRELATION = 0.3
LEAST_IN_BAND = 10


def worked_out_roles(years: Years) -> Roles:
    """A column that this year's file lacks stays usable in the studies."""
    outcome = years.outcome
    pass_mark = years.roles.pass_mark if outcome.scale else outcome.pass_mark
    if isinstance(pass_mark, float) and pass_mark.is_integer():
        pass_mark = int(pass_mark)
    roles = replace(years.roles, pass_mark=pass_mark, bands=_bands(years))
    if roles.records:  # their columns depend on the day, which this year's latest record sets anew each week
        return replace(roles, as_of=None if roles.later or not years.as_of else years.as_of[0])
    return replace(roles, earlier_grades=_earlier(years))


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
    names, own_columns = [], read_headers(years.table).left_out
    for name in years.table.columns.difference([roles.outcome, roles.id, *roles.ignore, *roles.audit], sort=False):
        column, header = years.table[name], " ".join(words(name))
        column = as_points(column)
        if not GRADE_HEADER.search(header) or OTHER_HEADER.search(header) or name in own_columns:
            continue
        if name in roles.nominal or not pd.api.types.is_numeric_dtype(column) or column.nunique() < 3:
            continue
        with np.errstate(invalid="ignore", divide="ignore"):
            related = column.corr(success.astype(float)) >= LEAST_CORRELATION
        if related:
            names.append(name)
    return names
