"""Everything that was found, gathered for the report."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from smallcohort.data.scales import nearest_marks
from smallcohort.evaluation.calibration import reliability
from smallcohort.evaluation.intervals import students_by_class
from smallcohort.warning.forecast import capacity, drift, fairness, reasons, trust
from smallcohort.warning.forecast.ranges import Ranges, grade_ranges
from smallcohort.warning.forecast.risks import Forecast
from smallcohort.warning.intake.years import Years

NO_BETTER = "None: the model is no better than chance"
IN_DOUBT = "None: this year's file may not be comparable with last year's"
MOST_NAMED = 10
USEFUL_AUC = 0.65  # an interval that reaches this has not ruled out a useful model


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """The findings from one forecast. Each is worked out when it is first asked for."""

    years: Years
    forecast: Forecast
    capacity: int | None = None
    weeks: pd.DataFrame | None = None  # from `weeks.by_week`

    def __repr__(self) -> str:
        return f"Assessment({self.headline})"

    @property
    def headline(self) -> str:
        """The verdict in one sentence."""
        auc = f"AUC {self.trust.auc.value:.2f}, 95% interval {self.trust.auc.low:.2f} to {self.trust.auc.high:.2f}"
        if not self.trust.trustworthy:
            return f"The model is no better than chance ({auc}), so nobody is flagged."
        if self.in_doubt:
            return "This year's file may not be comparable with last year's, so nobody is flagged."
        return f"Flagged {self.flagged_students:,} of {self.years.students_to_rank:,} students ({auc})."

    @property
    def advice(self) -> str:
        """Why nobody is flagged, and what would help; empty if the list can be used."""
        years, area = self.years, self.trust.auc
        if self.trust.trustworthy:
            vouch = "Correct such a column or --ignore it. If it means what it did last year, say so with --unchanged."
            return vouch * self.in_doubt
        if years.lost:
            return (
                f"The years are unlike: what told most last year is missing or different in this year's file "
                f"({some(list(map(years.label, years.lost)))}). Add it, or run this again once it is filled in."
            )
        if area.high >= USEFUL_AUC:
            rarer = min(students_by_class(years.outcome.at_risk.to_numpy(), years.students))
            return (
                f"There are too few past students to tell: the smaller of the two kinds has {rarer}, and the model may "
                "be useless or good. Add earlier years, or other classes with the same columns."
            )
        return (
            "These columns say little about who will be at risk, and more students would not change that. Add earlier "
            "marks, work handed in or attendance, or run this later in the term."
        )

    @cached_property
    def withholding_cost(self) -> float | None:
        return fairness.cost_of_withholding(self.years)

    @cached_property
    def trust(self) -> trust.Trust:
        return trust.judge(self.years, self.forecast)

    @cached_property
    def in_doubt(self) -> bool:
        """Whether the list hangs on a column that may, or may not, mean something else this year."""
        return capacity.hangs_on_doubt(self.years, self.forecast, self.capacity)

    @property
    def usable(self) -> bool:
        return self.trust.trustworthy and not self.in_doubt

    @cached_property
    def calibration(self) -> pd.DataFrame:
        return reliability(
            *map(self.years.past_roll.highest, (self.years.outcome.at_risk.to_numpy(), self.forecast.past.risk))
        )

    @cached_property
    def places(self) -> int:
        """How many students would be flagged by a model that can be trusted."""
        return capacity.places_for(self.forecast.ranked.risk, self.years.ranked_roll, self.capacity)

    @property
    def flagged_students(self) -> int:
        return self.places if self.usable else 0

    @cached_property
    def reach(self) -> pd.DataFrame:
        return capacity.reach(self.years, self.forecast, self.places)

    @property
    def chosen_reach(self) -> pd.Series:
        return self.reach[self.reach["chosen"]].iloc[0]

    @cached_property
    def audit(self) -> pd.DataFrame:
        return fairness.audit(self.years, self.forecast, self.places)

    @cached_property
    def gaps(self) -> list[str]:
        return fairness.gaps(self.audit)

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
        flagged = capacity.flag(risk, self.years.ranked_roll.students, self.flagged_students)
        table = pd.DataFrame({"risk": risk, "rank": capacity.ranks(risk), "flagged": flagged})
        if self.ranges is not None:
            ends, scale = (self.ranges.low, self.ranges.high), self.years.outcome.scale
            table["grade_low"], table["grade_high"] = (nearest_marks(end, scale) if scale else end for end in ends)
        if not self.usable:
            return table.assign(reason_1=IN_DOUBT if self.trust.trustworthy else NO_BETTER, reason_2="", reason_3="")
        return table.join(reasons.top_reasons(self.years, self._contributions, flagged))

    @cached_property
    def cautions(self) -> list[str]:
        """What a reader must know before acting on the list."""
        found = [f"Check {self.years.label(name)!r} in both files. {why}" for name, why in self.years.doubts.items()]
        found += self.years.cautions
        if self.years.current is None and (unranked := self.years.without_outcome):
            found.append(f"These students have no outcome, and so no risk: {some(unranked)}.")
        if len(shifted := self.differences.loc[self.differences["shift"] >= drift.LARGE, "column"]):
            found.append(
                f"This year's values are very different from last year's in {', '.join(shifted[:5])}. "
                "Check that both files record this in the same way."
            )
        if self.trust.auc.value > 0.995:
            strongest = self.drivers["column"].iloc[0]
            found.append(f"The result is almost perfect. Check that {strongest} is known before the outcome is.")
        blank = self.years.ranked.isna().to_numpy()
        unrecorded = blank @ self.drivers["share"].sort_index().to_numpy() > 0.5
        if unknown := int(self.years.ranked_roll.highest(unrecorded).sum()):
            found.append(
                f"For {unknown:,} student{'s' * (unknown > 1)}, most of what the model goes by is not recorded, "
                f"so their risk says little: {some(self.years.ids[unrecorded].fillna('(no id)').unique())}."
            )
        return found + self.gaps

    @property
    def _contributions(self) -> np.ndarray:
        assert self.forecast.ranked.contributions is not None
        return self.forecast.ranked.contributions


def some(names: Any) -> str:
    """The first few, and how many more there are."""
    return ", ".join(map(str, names[:MOST_NAMED])) + f" and {len(names) - MOST_NAMED:,} more" * (
        len(names) > MOST_NAMED
    )
