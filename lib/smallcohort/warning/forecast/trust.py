"""How well the risks of past students, each from a model that never saw them, matched what happened."""

from dataclasses import dataclass

import numpy as np

from smallcohort.evaluation.intervals import Estimate, auc_gain, auc_interval, students_by_class
from smallcohort.warning.forecast.risks import Forecast
from smallcohort.warning.intake.years import Years

LEAST_AUC = 0.55  # a national file can prove an advantage that is too small to act on
# Standard errors above 0.5 that count as more than luck. Folds share training students, so the usual 1.96 is too few.
BEYOND_LUCK = 2.58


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
    cases, others = students_by_class(at_risk, students)
    luck = float(np.sqrt((cases + others + 1) / (12 * cases * others)))  # Mann and Whitney's, for a random order
    return Trust(
        auc=auc_interval(at_risk, forecast.past.risk, students),
        needed_auc=max(0.5 + BEYOND_LUCK * luck, LEAST_AUC),
        single_auc=auc_interval(at_risk, forecast.single_score, students),
        gain=auc_gain(at_risk, forecast.past.risk, forecast.single_score, students),
        brier=float(np.mean((forecast.past.risk - at_risk) ** 2)),
        baseline_brier=float(at_risk.var()),
    )
