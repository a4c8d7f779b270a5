"""Scores on one later cohort, with intervals from resampling its students."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from smallcohort.compute.parallel import compute
from smallcohort.evaluation.calibration import reliability
from smallcohort.evaluation.intervals import Estimate, Z
from smallcohort.evaluation.loop import Evaluation, Trial
from smallcohort.models.balanced import BalancedClassifier, restore_prevalence
from smallcohort.studies.transfer.year_groups import YearGroups

CALIBRATION_BINS = 10
BALANCED, CORRECTED = "Balanced", "Corrected"


def score_draws(run: Evaluation, draws: int, scales: Sequence[str] = (BALANCED, CORRECTED)) -> pd.DataFrame:
    """For a run on `YearGroups`: one row for each trial, scale of the probabilities, draw and metric."""
    cases = [(trial, scale) for trial in run.trials for scale in scales]
    tasks = [(trial.actual, _risk(trial, scale), _groups(trial).later_students, draws) for trial, scale in cases]
    tables = [
        table.melt("draw", var_name="metric").assign(**trial.problem.labels, model=trial.model.name, scale=scale)
        for (trial, scale), table in zip(cases, compute(bootstrap_scores, tasks, "Resampling"), strict=True)
    ]
    return pd.concat(tables, ignore_index=True)


def reliability_curves(run: Evaluation) -> pd.DataFrame:
    """`reliability` for each trial of a run on `YearGroups`, on both scales."""
    cases = [(trial, scale) for scale in (BALANCED, CORRECTED) for trial in run.trials]
    tasks = [(trial.actual, _risk(trial, scale)) for trial, scale in cases]
    tables = [
        table.assign(**trial.problem.labels, model=trial.model.name, scale=scale)
        for (trial, scale), table in zip(cases, compute(reliability, tasks, "Calibration"), strict=True)
    ]
    return pd.concat(tables, ignore_index=True)


def bootstrap_scores(actual: np.ndarray, risk: np.ndarray, students: np.ndarray, draws: int) -> pd.DataFrame:
    """One column a metric. Draw 0 is the cohort as it is; the others resample `students`, which are codes from 0.

    A student is flagged at a risk above a half. The draws depend on `students` alone, so they pair up across models.
    """
    random = np.random.default_rng(0)
    count = students.max() + 1
    rank = np.unique(risk, return_inverse=True)[1]
    bins = np.minimum(risk * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    cell = 2 * actual + (risk > 0.5)
    error = risk - actual
    rows = []
    for draw in range(draws + 1):
        times = np.bincount(random.integers(count, size=count), minlength=count) if draw else np.ones(count)
        weight = times[students] / times[students].sum()
        probabilities = {
            "AUC": _auc(rank, actual, weight),
            "Brier score": weight @ error**2,
            "Calibration error": np.abs(np.bincount(bins, weight * error)).sum(),
            "Predicted minus real share": weight @ error,
        }
        rows.append(_flag_scores(np.bincount(cell, weight, 4).reshape(2, 2)) | probabilities)
    return pd.DataFrame(rows).rename_axis("draw").reset_index()


def percentile_intervals(draws: pd.DataFrame, by: Sequence[str], value: str = "value") -> pd.DataFrame:
    """`mean`, the value in draw 0, with `low` and `high` around the middle 95% of the other draws."""
    observed = draws[draws["draw"] == 0].set_index(list(by))[value]
    resampled = draws[draws["draw"] > 0].groupby(list(by), sort=False)[value]
    bounds = {"low": resampled.quantile(0.025), "high": resampled.quantile(0.975)}
    return observed.to_frame("mean").assign(**bounds).reset_index()


def differences(draws: pd.DataFrame, model: str, reference: str) -> pd.DataFrame:
    """For each cohort that has both models, the AUC of `model` minus that of `reference` on the same draws."""
    auc = draws[(draws["metric"] == "AUC") & (draws["scale"] == CORRECTED)]
    wide = auc.pivot_table("value", ["cohort", "draw"], "model", sort=False).reindex(columns=[model, reference])
    return percentile_intervals((wide[model] - wide[reference]).dropna().reset_index(name="value"), ["cohort"])


def lead_over_seeds(run: Evaluation, model: str, rival: str) -> Estimate:
    """One model's accuracy minus another's, for a run on one `YearGroups.with_seeds`, flagging as the paper does.

    The variance is that over the later group's students plus that over the seeds.
    """
    own, other = (
        np.array(
            [(_risk(each, BALANCED) > 0.5) == each.actual for each in run.trials if each.model.name == name], float
        )
        for name in (model, rival)
    )
    gaps = own - other
    by_student = np.bincount(_groups(run.trials[0]).later_students, gaps.mean(axis=0) - gaps.mean()) / gaps.shape[1]
    seeds = stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps.mean(axis=1))
    margin = np.hypot(Z * np.linalg.norm(by_student), seeds)
    return Estimate(gaps.mean(), gaps.mean() - margin, gaps.mean() + margin)


def _groups(trial: Trial) -> YearGroups:
    if not isinstance(trial.problem, YearGroups):
        raise TypeError("These scores need a run on YearGroups.")
    return trial.problem


def _risk(trial: Trial, scale: str) -> np.ndarray:
    """The trial's probabilities as if the classes were balanced, or at the training cohort's share at risk."""
    risk, prevalence = trial.fit.response[:, 1], _groups(trial).prevalence
    if not hasattr(trial.model.estimator, "predict_proba"):
        risk = expit(risk)  # a margin, as an SVM gives: the order is right, the scale only roughly
    if isinstance(trial.model.estimator, BalancedClassifier) == (scale == BALANCED):
        return risk
    return restore_prevalence(risk, prevalence if scale == CORRECTED else 1 - prevalence)


def _auc(rank: np.ndarray, actual: np.ndarray, weight: np.ndarray) -> float:
    at_risk, others = np.bincount(rank, weight * actual), np.bincount(rank, weight * (1 - actual))
    return float(at_risk @ (others.cumsum() - others / 2) / (at_risk.sum() * others.sum() or np.nan))


def _flag_scores(shares: np.ndarray) -> dict[str, float]:
    """From the confusion matrix, [actual, flagged], as shares of all rows. An empty class scores 0."""
    real, called = shares.sum(axis=1), shares.sum(axis=0)
    precision, recall = (shares.diagonal() / np.where(total > 0, total, 1) for total in (called, real))
    return {
        "Accuracy": shares.trace(),
        "Precision, at risk": precision[1],
        "Recall, at risk": recall[1],
        "Precision, weighted": real @ precision,
        "Recall, weighted": real @ recall,
    }
