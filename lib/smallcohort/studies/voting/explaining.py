"""SHAP and LIME for the paper's vote, fitted on the training rows of a problem's one split."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import VotingRegressor

from smallcohort.errors import InputError
from smallcohort.evaluation.loop import Problem
from smallcohort.explain.explanation import Explanation
from smallcohort.explain.shapley import draw_rows, shap_values, spread_rows
from smallcohort.explain.surrogate import Surrogate, lime_surrogate


def weighted_vote(members: Mapping[str, Any], weights: Mapping[str, float]) -> VotingRegressor:
    """The vote as one estimator."""
    return VotingRegressor([(name, members[name]) for name in weights], weights=list(weights.values()))


def explain_test_rows(vote: Any, problem: Problem, background_rows: int, cells: int) -> Explanation:
    """SHAP values of as many test rows as make about `cells` values, and at least 50."""
    fitted, _, background = _fitted(vote, problem, background_rows)
    rows = draw_rows(problem.X.iloc[problem.splits[0].test], max(50, cells // problem.X.shape[1]))
    return shap_values(fitted, rows, background)


def explain_students(
    vote: Any, problem: Problem, background_rows: int, students: pd.DataFrame, seeds: int
) -> list[tuple[Explanation, list[Surrogate]]]:
    """For each row of `students`, its SHAP values and LIME's surrogate under each seed."""
    fitted, training, background = _fitted(vote, problem, background_rows)
    return [
        (
            shap_values(fitted, row, background),
            [lime_surrogate(fitted, row, training, random_state=n) for n in range(seeds)],
        )
        for row in (students.iloc[[place]] for place in range(len(students)))
    ]


def student_row(problem: Problem, row: Any) -> pd.DataFrame:
    """The features of one student, by position from 0."""
    if isinstance(row, bool) or row not in range(len(problem.X)):
        raise InputError(
            f"student must be a row of {problem.labels['cohort']}, from 0 to {len(problem.X) - 1}: not {row!r}."
        )
    return problem.X.iloc[[int(row)]]


def _fitted(vote: Any, problem: Problem, background_rows: int) -> tuple[Any, pd.DataFrame, pd.DataFrame]:
    train = problem.splits[0].train
    X, y = problem.X.iloc[train], problem.data.y[train]
    return clone(vote).fit(X, y), X, spread_rows(X, y, background_rows)
