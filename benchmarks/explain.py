"""SHAP values: the closed forms against shap's explainer for the same model, rows and background, and whole calls."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from benchmarks.common import Row, best_seconds, report
from smallcohort.data.cohort import load_cohort
from smallcohort.data.encoding import TableEncoder
from smallcohort.explain.closed_forms import closed_form_values
from smallcohort.explain.coding import model_output
from smallcohort.explain.game import Game
from smallcohort.explain.shapley import shap_values
from smallcohort.models import benchmark_paper as paper
from smallcohort.models.voting.members import regressors
from smallcohort.shap_library import seeded_shap


def by_shap(model: Any, game: Game, orders: int) -> np.ndarray:
    with seeded_shap() as shap:
        masker = shap.maskers.Independent(game.background, max_samples=len(game.background))
        explainer = shap.PermutationExplainer(partial(model_output, model), masker, seed=0)
        return explainer(game.rows, max_evals=orders * (2 * game.players + 1), silent=True).values


def error(found: np.ndarray, exact: np.ndarray) -> float:
    return round(100 * np.abs(found - exact).mean() / np.abs(exact).mean(), 3)


def against_permutation(name: str, model: Any, game: Game, orders: int) -> list[Row]:
    """One order and its reverse is exact for a quadratic. For the radial kernel, shap gets the default of eight."""
    peer, ours = partial(by_shap, model, game, orders), partial(closed_form_values, model, game)
    return [
        Row(f"{name}: closed form against PermutationExplainer", best_seconds(peer) / best_seconds(ours), "x"),
        Row(f"{name}: PermutationExplainer's error", error(peer(), ours()), "% of mean |value|"),
    ]


def whole_call(name: str, model: Any, X: pd.DataFrame) -> Row:
    return Row(f"{name}: 100 rows against 16", best_seconds(lambda: shap_values(model, X[:100], X[100:116])), "CPU s")


def main() -> list[Row]:
    cohort, encoder = load_cohort("mathematics"), TableEncoder("ordinal", scale="standard")
    X, members = encoder.fit_transform(cohort.features), regressors("onehot")
    game = Game(X[:100], X[100:116], encoder.sources_, cohort.features.shape[1])
    rows = against_permutation("Quadratic SVM", paper.SVM.estimator.fit(X, cohort.at_risk), game, 1)
    rows += against_permutation("Radial SVM", SVR().fit(X, cohort.grade), game, 8)
    for name in ("Ridge", "SVR", "Random forest", "XGBoost", "CatBoost", "kNN"):
        rows.append(whole_call(name, members[name].fit(cohort.features, cohort.grade), cohort.features))
    return rows


if __name__ == "__main__":
    with threadpool_limits(1):
        report("explain", main())
