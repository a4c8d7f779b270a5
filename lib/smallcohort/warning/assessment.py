"""Everything that was found, gathered for the report."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from smallcohort.data.letters import nearest_letters
from smallcohort.evaluation.calibration import reliability
from smallcohort.warning import capacity, drift, reasons, trust
from smallcohort.warning.forecast import Forecast
from smallcohort.warning.ranges import Ranges, grade_ranges
from smallcohort.warning.years import Years

NO_REASON = "None: the model is no better than chance"


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """The findings from one forecast. Each is worked out when it is first asked for."""

    years: Years
    forecast: Forecast
    capacity: int | None = None

    def __repr__(self) -> str:
        return f"Assessment({self.headline})"

    @property
    def headline(self) -> str:
        """The verdict in one sentence."""
        auc = f"AUC {self.trust.auc.value:.2f}, 95% interval {self.trust.auc.low:.2f} to {self.trust.auc.high:.2f}"
        if not self.trust.trustworthy:
            return f"The model is no better than chance ({auc}), so nobody is flagged."
        return f"Flagged {self.flagged_students:,} of {self.years.students_to_rank:,} students ({auc})."

    @cached_property
    def trust(self) -> trust.Trust:
        return trust.judge(self.years, self.forecast)

    @cached_property
    def calibration(self) -> pd.DataFrame:
        return reliability(self.years.outcome.at_risk.to_numpy(), self.forecast.past.risk)

    @cached_property
    def places(self) -> int:
        """How many students would be flagged by a model that can be trusted."""
        return capacity.places_for(self.years, self.forecast, self.capacity)

    @property
    def flagged_students(self) -> int:
        return self.places if self.trust.trustworthy else 0

    @cached_property
    def reach(self) -> pd.DataFrame:
        return capacity.reach(self.years, self.forecast, self.places)

    @property
    def chosen_reach(self) -> pd.Series:
        return self.reach[self.reach["chosen"]].iloc[0]

    @cached_property
    def audit(self) -> pd.DataFrame:
        return capacity.audit(self.years, self.forecast, self.places)

    @cached_property
    def gaps(self) -> list[str]:
        return capacity.gaps(self.audit)

    @cached_property
    def ranges(self) -> Ranges | None:
        return grade_ranges(self.years, self.forecast)

    @cached_property
    def differences(self) -> pd.DataFrame:
        return drift.differences(self.years)

    @cached_property
    def drivers(self) -> pd.DataFrame:
        return reasons.drivers(self.years, self._contributions)

    @cached_property
    def students(self) -> pd.DataFrame:
        """One row for each row to rank, in the order of its file, without the id."""
        risk = self.forecast.ranked.risk
        flagged = capacity.flag(risk, self.years.ranked_students, self.flagged_students)
        table = pd.DataFrame({"risk": risk, "rank": capacity.ranks(risk), "flagged": flagged})
        if self.ranges is not None:
            written = nearest_letters if self.years.outcome.letters else np.asarray
            table = table.assign(grade_low=written(self.ranges.low), grade_high=written(self.ranges.high))
        if not self.trust.trustworthy:
            return table.assign(reason_1=NO_REASON, reason_2="", reason_3="")
        return table.join(reasons.top_reasons(self.years, self._contributions, flagged))

    @cached_property
    def cautions(self) -> list[str]:
        """What a reader must know before acting on the list."""
        found = []
        if len(shifted := self.differences.loc[self.differences["shift"] >= drift.LARGE, "column"]):
            found.append(
                f"This year's values are very different from last year's in {', '.join(shifted[:5])}. "
                "Check that both files record this in the same way."
            )
        if self.trust.auc.value > 0.995:
            strongest = self.drivers["column"].iloc[0]
            found.append(f"The result is almost perfect. Check that {strongest} is known before the outcome is.")
        blank = self.years.ranked.isna().to_numpy()
        if unknown := int((blank @ self.drivers["share"].sort_index().to_numpy() > 0.5).sum()):
            found.append(
                f"For {unknown:,} student{'s' * (unknown > 1)}, most of what the model goes by is not recorded, "
                "so their risk says little."
            )
        return found + self.gaps

    @property
    def _contributions(self) -> np.ndarray:
        assert self.forecast.ranked.contributions is not None
        return self.forecast.ranked.contributions
