"""A cohort's grades as problems for the regressors, in the paper's two scenarios."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.base import clone

from smallcohort.data.cohort import Cohort
from smallcohort.data.encoding import TableEncoder
from smallcohort.errors import Unsuitable
from smallcohort.evaluation.loop import Problem
from smallcohort.evaluation.splits import first_folds, holdouts
from smallcohort.models.voting.regressor import MOST_ROWS

ALL, SELECTED = "All features", "Selected features"
FEWEST_STUDENTS = 20


def one_split(cohort: Cohort, test_share: float, highest: float | None = None) -> Problem:
    """One random split, with all features under their readable names, and grades capped at `highest`."""
    grade, students = pd.Series(cohort.grade).clip(upper=highest), cohort.student_codes
    if students.max() + 1 < FEWEST_STUDENTS or len(grade) > MOST_ROWS or grade.nunique() < 2:
        raise Unsuitable(
            f"The vote needs from {FEWEST_STUDENTS} students to {MOST_ROWS:,} rows, with grades that differ."
        )
    splits = holdouts(grade, 1, test_share=test_share, groups=students, stratify=False)
    return Problem({"cohort": cohort.name, "scenario": ALL}, cohort.readable_features, grade, splits, "number")


def cross_validated(problem: Problem, cohort: Cohort, k: int, splits: int) -> Problem:
    """The same problem on the first `splits` splits of repeated k-fold cross-validation."""
    return replace(problem, splits=first_folds(problem.y, k, splits, groups=cohort.student_codes, stratify=False))


def in_both_scenarios(problems: Iterable[Problem]) -> list[Problem]:
    return [replace(each, labels=each.labels | {"scenario": name}) for each in problems for name in (ALL, SELECTED)]


def prepared_on_all_rows(problem: Problem, selector: Any) -> Problem:
    """The paper's way: selected, encoded, filled in and scaled before the split, with the test rows in view."""
    X = problem.X if problem.labels["scenario"] == ALL else clone(selector).fit_transform(problem.X, problem.y)
    return replace(problem, X=pd.DataFrame(TableEncoder("ordinal", scale="standard").fit_transform(X)))


def overview(cohort: Cohort, problem: Problem) -> dict[str, Any]:
    sizes = {"cohort": cohort.name, "rows": len(problem.X), "features": problem.X.shape[1]}
    faults = {"blanks": problem.X.isna().sum().sum(), "duplicate rows": cohort.rows.duplicated().sum()}
    grades = {"mean grade": problem.y.mean(), "SD": problem.y.std(), "capped": (problem.y < cohort.grade).sum()}
    return sizes | faults | grades


def column_statistics(cohort: Cohort, problem: Problem) -> pd.DataFrame:
    table = problem.X.assign(**{cohort.label(cohort.roles.outcome): problem.y})
    return table.describe().T.reindex(table.columns).assign(count=table.count(), distinct=table.nunique())
