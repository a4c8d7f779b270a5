"""How well the risks of past students, each from a model that never saw them, matched what happened."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from smallcohort.assess.forecast import Forecast
from smallcohort.assess.years import Years
from smallcohort.evaluation.compare import share_interval

LEAST_AUC = 0.55  # a national file can prove an advantage that is too small to act on
Z = 1.96
# Standard errors above 0.5 that count as more than luck. Folds share training students, so the usual 1.96 is too few.
BEYOND_LUCK = 2.58


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Trust:
    auc: Estimate
    needed_auc: float  # the least that is more than luck with this many students, and of use
    single_auc: Estimate
    gain: Estimate  # the model's AUC minus the single column's, on the same students
    brier: float
    baseline_brier: float  # of giving everyone the overall rate

    @property
    def trustworthy(self) -> bool:
        """Whether the model both ranks and estimates better than chance."""
        return self.auc.value >= self.needed_auc and self.brier < self.baseline_brier


def judge(years: Years, forecast: Forecast) -> Trust:
    at_risk, students = years.outcome.at_risk.to_numpy(), years.students
    model, single = (_influence(at_risk, score) for score in (forecast.past.risk, forecast.single_score))
    gain, margin = model[0] - single[0], Z * _standard_error(model[1] - single[1], students)
    cases, others = _students_by_class(at_risk, students)
    luck = float(np.sqrt((cases + others + 1) / (12 * cases * others)))  # Mann and Whitney's, for a random order
    return Trust(
        auc=auc_interval(at_risk, forecast.past.risk, students),
        needed_auc=max(0.5 + BEYOND_LUCK * luck, LEAST_AUC),
        single_auc=auc_interval(at_risk, forecast.single_score, students),
        gain=Estimate(gain, gain - margin, gain + margin),
        brier=float(np.mean((forecast.past.risk - at_risk) ** 2)),
        baseline_brier=float(at_risk.var()),
    )


def auc_interval(at_risk: np.ndarray, score: np.ndarray, students: np.ndarray) -> Estimate:
    """The AUC with DeLong's interval on the logit scale, counting each student once (Obuchowski 1997)."""
    auc, influence = _influence(at_risk, score)
    smaller = min(_students_by_class(at_risk, students))
    if not 0 < auc < 1:  # no pair is out of order, so there is no variance to go by: bound the share unseen
        bound = (1 - 0.05 ** (1 / smaller)) / 2
        return Estimate(auc, max(auc - bound, 0), min(auc + bound, 1))
    margin = stats.t.ppf(0.975, max(smaller - 1, 1)) * _standard_error(influence, students) / (auc * (1 - auc))
    low, high = special.expit(special.logit(auc) + np.array([-margin, margin]))
    return Estimate(auc, float(low), float(high))


def calibration(at_risk: np.ndarray, risk: np.ndarray) -> pd.DataFrame:
    """For bands of risk: the students, their mean risk, and the share really at risk with its interval."""
    least = max(min(25, len(risk) // 6), len(risk) // 100, 8)  # students in a band
    edges = [0.0]
    for edge in (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9):
        if ((risk >= edges[-1]) & (risk < edge)).sum() >= least and (risk >= edge).sum() >= least:
            edges.append(edge)
    band = np.digitize(risk, edges)
    rows = [
        (members.sum(), risk[members].mean(), *share_interval(at_risk[members].sum(), members.sum()))
        for members in (band == number for number in np.unique(band))
    ]
    return pd.DataFrame(rows, columns=["students", "risk", "observed", "low", "high"])


def _students_by_class(at_risk: np.ndarray, students: np.ndarray) -> tuple[int, int]:
    return len(np.unique(students[at_risk])), len(np.unique(students[~at_risk]))


def _influence(at_risk: np.ndarray, score: np.ndarray) -> tuple[float, np.ndarray]:
    """The AUC, and how much each row moves it."""
    ranks = stats.rankdata(score)
    cases, others = at_risk.sum(), (~at_risk).sum()
    ranked_above = (ranks[at_risk] - stats.rankdata(score[at_risk])) / others
    ranked_below = 1 - (ranks[~at_risk] - stats.rankdata(score[~at_risk])) / cases
    auc = float(ranked_above.mean())
    influence = np.empty(len(score))
    influence[at_risk] = (ranked_above - auc) / np.sqrt(cases * max(cases - 1, 1))
    influence[~at_risk] = (ranked_below - auc) / np.sqrt(others * max(others - 1, 1))
    return auc, influence


def _standard_error(influence: np.ndarray, students: np.ndarray) -> float:
    return float(np.linalg.norm(np.bincount(students, influence)))
