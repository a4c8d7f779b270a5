"""SHAP and LIME for the paper's vote, fitted on the training rows of a problem's one split."""

from typing import Any

import pandas as pd
from sklearn.base import clone

from smallcohort.evaluation.loop import Problem
from smallcohort.explain.explanation import Explanation
from smallcohort.explain.shapley import draw_rows, shap_values, spread_rows
from smallcohort.explain.surrogate import Surrogate, lime_surrogate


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
    explained = []
    for place in range(len(students)):
        row = students.iloc[[place]]
        surrogates = [lime_surrogate(fitted, row, training, random_state=seed) for seed in range(seeds)]
        explained.append((shap_values(fitted, row, background), surrogates))
    return explained


def _fitted(vote: Any, problem: Problem, background_rows: int) -> tuple[Any, pd.DataFrame, pd.DataFrame]:
    train = problem.splits[0].train
    X, y = problem.X.iloc[train], problem.data.y[train]
    return clone(vote).fit(X, y), X, spread_rows(X, y, background_rows)
