"""How far one unstated 80/20 split can move a score, and how widely errors spread, from out-of-fold predictions."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from smallcohort.evaluation.intervals import Estimate, bootstrap_interval
from smallcohort.evaluation.metrics import number_metrics


def over_test_sets(predictions: pd.DataFrame, test_share: float, draws: int = 1000) -> pd.DataFrame:
    """MAE and RMSE in standard deviations of the outcome, and R², on random test sets of one model's students.

    Each student needs one out-of-fold prediction. With thousands of rows a refit would hardly change it.
    """
    actual, predicted = predictions[["actual", "predicted"]].to_numpy().T / predictions["actual"].std()
    random, size = np.random.default_rng(0), round(test_share * len(actual))
    test_sets = (random.choice(len(actual), size, replace=False) for _ in range(draws))
    return pd.DataFrame(number_metrics(actual[rows], predicted[rows]) for rows in test_sets)


def likely_range(scores: pd.Series) -> Estimate:
    """The median score, and the range of 95% of them."""
    return Estimate(*scores.quantile([0.5, 0.025, 0.975]))


def wider_than(predictions: pd.DataFrame, reference: str, models: Iterable[str]) -> pd.DataFrame:
    """For each cohort and model: by what percentage the middle 90% of its errors is wider than the reference's."""

    def excess(own: np.ndarray, other: np.ndarray) -> float:
        widths = np.ptp(np.quantile([own, other], [0.05, 0.95], axis=1), axis=0)
        return 100 * (widths[0] / (widths[1] or np.nan) - 1)

    errors = predictions.eval("error = predicted - actual").pivot_table("error", ["cohort", "row"], "model", sort=False)
    found = [
        (cohort, model, *bootstrap_interval(excess, rows[model], rows[reference]))
        for cohort, rows in errors.groupby("cohort", sort=False)
        for model in models
    ]
    return pd.DataFrame(found, columns=["cohort", "model", "mean", "low", "high"])
