"""Scores on one later cohort, with intervals from resampling its students."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from smallcohort.compute.parallel import compute
from smallcohort.evaluation.intervals import FEWEST_DRAWS, Estimate, Z, quantile
from smallcohort.evaluation.loop import Evaluation, Trial
from smallcohort.evaluation.metrics import precision, risk_metrics
from smallcohort.models.balanced import BalancedClassifier, restore_prevalence
from smallcohort.studies.transfer.groups import YearGroups

CALIBRATION_BINS = 10
BALANCED, CORRECTED = "Balanced", "Corrected"


def score_draws(run: Evaluation, draws: int, scales: Sequence[str] = (BALANCED, CORRECTED)) -> pd.DataFrame:
    """For a run on `YearGroups`: one row for each trial, scale of the probabilities, draw and metric."""
    cases = [(trial, scale) for trial in run.trials for scale in scales]
    tasks = [
        (trial.actual, risk_on_scale(trial, scale), _groups(trial).later_students, draws) for trial, scale in cases
    ]
    tables = [
        table.melt("draw", var_name="metric").assign(**trial.problem.labels, model=trial.model.name, scale=scale)
        for (trial, scale), table in zip(cases, compute(bootstrap_scores, tasks, "Resampling"), strict=True)
    ]
    return pd.concat(tables, ignore_index=True)


def bootstrap_scores(actual: np.ndarray, risk: np.ndarray, students: np.ndarray, draws: int) -> pd.DataFrame:
    """One column a metric. Draw 0 is the cohort as it is; the others resample `students`, which are codes from 0.

    A student is flagged at a risk above a half. The draws depend on `students` alone, so they pair up across models.
    """
    random, count = np.random.default_rng(0), students.max() + 1
    scores = [_scores(actual, risk)]
    for _ in range(draws):
        times = np.bincount(random.integers(count, size=count), minlength=count)[students]
        scores.append(_scores(actual.repeat(times), risk.repeat(times)))
    return pd.DataFrame(scores).rename_axis("draw").reset_index()


def percentile_intervals(draws: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """`mean`, the `value` in draw 0, with `low` and `high` around the middle 95% of the other draws."""
    observed = draws[draws["draw"] == 0].set_index(list(by))["value"]
    resampled = draws[draws["draw"] > 0].groupby(list(by), sort=False)["value"]
    bounds = {"low": resampled.agg(quantile, 0.025), "high": resampled.agg(quantile, 0.975)}
    return observed.to_frame("mean").assign(**bounds).reset_index()


def lead_over_seeds(run: Evaluation, model: str, rival: str) -> Estimate:
    """One model's accuracy minus another's, for a run on one `YearGroups.with_seeds`, flagging as the paper does.

    The variance is that over the later group's students plus that over the seeds.
    """
    right: dict[str, list[np.ndarray]] = {}
    for trial in run.trials:
        right.setdefault(trial.model.name, []).append((risk_on_scale(trial, BALANCED) > 0.5) == trial.actual)
    gaps = np.subtract(right[model], right[rival], dtype=float)
    if len(gaps) < FEWEST_DRAWS:
        return Estimate(gaps.mean())
    by_student = np.bincount(_groups(run.trials[0]).later_students, gaps.mean(axis=0) - gaps.mean()) / gaps.shape[1]
    seeds = stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps.mean(axis=1))
    margin = np.hypot(Z * np.linalg.norm(by_student), seeds)
    return Estimate(gaps.mean(), gaps.mean() - margin, gaps.mean() + margin)


def _groups(trial: Trial) -> YearGroups:
    return cast(YearGroups, trial.problem)


def risk_on_scale(trial: Trial, scale: str) -> np.ndarray:
    """The trial's probabilities as if the classes were balanced, or at the training cohort's share at risk."""
    risk, prevalence = trial.fit.response[:, 1], _groups(trial).prevalence
    if not hasattr(trial.model.estimator, "predict_proba"):
        risk = expit(risk)  # a margin, as an SVM gives: the order is right, the scale only roughly
    if isinstance(trial.model.estimator, BalancedClassifier) == (scale == BALANCED):
        return risk
    return restore_prevalence(risk, prevalence if scale == CORRECTED else 1 - prevalence)


def _scores(actual: np.ndarray, risk: np.ndarray) -> dict[str, float]:
    flagged, error = risk > 0.5, risk - actual
    scores = risk_metrics(actual, np.column_stack([np.full(len(risk), 0.5), risk]))
    precisions = [precision(actual == 0, ~flagged), scores["precision_at_risk"]]
    bins = np.minimum(risk * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return {
        "Accuracy": scores["accuracy"],
        "Precision, at risk": scores["precision_at_risk"],
        "Recall, at risk": scores["recall_at_risk"],
        "Precision, weighted": np.average(precisions, weights=np.bincount(actual, minlength=2)),
        "Recall, weighted": scores["accuracy"],  # always the same
        "AUC": scores["auc"],
        "Brier score": np.mean(error**2),
        "Calibration error": np.abs(np.bincount(bins, error)).sum() / len(error),
        "Predicted minus real share": error.mean(),
    }
