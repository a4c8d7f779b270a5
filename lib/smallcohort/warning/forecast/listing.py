"""A list of students in order of need, with or without a past year to learn from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from smallcohort.data.spelling import some
from smallcohort.warning.forecast import capacity, reasons, rule
from smallcohort.warning.intake.years import Years

NOT_SEEN = "Not seen lately, so this risk says little"
USUAL_SHARE = 0.2  # of the students, as in the rule's record


class Listing(ABC):
    """Each finding is worked out when it is first asked for."""

    years: Years
    capacity: int | None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.headline})"

    @property
    @abstractmethod
    def headline(self) -> str:
        """The verdict in one sentence."""

    @property
    @abstractmethod
    def advice(self) -> str:
        """What else the terminal says."""

    @property
    @abstractmethod
    def priority(self) -> np.ndarray:
        """For each row: the higher, the more need."""

    @property
    @abstractmethod
    def standing(self) -> np.ndarray:
        """For each student: the higher, the sooner they are flagged."""

    @property
    @abstractmethod
    def places(self) -> int:
        """How many students are flagged, if the list can be used."""

    @property
    @abstractmethod
    def students(self) -> pd.DataFrame:
        """One row for each row to rank, in the order of its file, without the id."""

    @property
    def usable(self) -> bool:
        return True

    @property
    def format(self) -> int:
        """Of the stored files. Format 1 promises a risk for every row, which is also the student's."""
        return 2 if self.years.first_year or self.years.ranked_roll.courses is not None else 1

    @property
    def flagged_students(self) -> int:
        return self.places if self.usable else 0

    @property
    def cautions(self) -> list[str]:
        """What a reader must know before acting on the list."""
        return self.years.cautions

    @cached_property
    def rule_parts(self) -> np.ndarray:
        """What each of the marks adds to each ranked row's score under the marks rule."""
        years = self.years
        return rule.contributions(years.ranked[years.marks], years.ranked_roll.peers) * years.direction

    @property
    def rule_standing(self) -> np.ndarray:
        """For each student: that score, in their weakest course."""
        return self.years.ranked_roll.highest(np.where(self.years.left, -np.inf, self.rule_parts.sum(axis=1)))

    def _ranked(self, risk: np.ndarray) -> pd.DataFrame:
        """All of a student's rows have the student's rank and flag."""
        rank = capacity.ranks(self.standing)[self.years.ranked_roll.students]
        return pd.DataFrame({"risk": risk, "rank": rank, "flagged": rank <= self.flagged_students})

    def _with_reasons(self, table: pd.DataFrame, contributions: np.ndarray) -> pd.DataFrame:
        """A student may be flagged for one course and be safe in another, whose reasons then say so."""
        roll = self.years.ranked_roll
        flagged = table["flagged"].to_numpy() & (self.priority == roll.highest(self.priority)[roll.students])
        found = reasons.top_reasons(self.years, contributions, flagged)
        found.loc[self.years.left] = [NOT_SEEN, "", ""]
        return table.join(found)

    def _noted(self, table: pd.DataFrame, notes: np.ndarray) -> pd.DataFrame:
        """Where a student's rows are repeats, each shows the one of highest `priority`."""
        if (roll := self.years.ranked_roll).one_risk:
            highest = pd.Series(self.priority).groupby(roll.students).transform("idxmax")
            table = table.iloc[highest].reset_index(drop=True)
        return table.assign(note=pd.Series(notes).str.strip()) if any(notes) else table


@dataclass(frozen=True, eq=False, repr=False)
class RuleList(Listing):
    """A first year's list. It has an order and no risks, as nothing shows yet what a mark foretells in this school."""

    years: Years
    capacity: int | None = None

    @property
    def headline(self) -> str:
        return f"Flagged {self.places:,} of {self.years.students_to_rank:,} students, by their marks alone."

    @property
    def advice(self) -> str:
        """What the list rests on, and what such lists achieved."""
        record, marks = rule.record(), list(map(self.years.label, self.years.marks))
        return (
            f"It goes by {some(marks, 20)}. The latest, {marks[-1]}, counts most. With no past year to "
            f"learn from it gives no risks. In {len(record)} public sources, flagging {record['flagged'].mean():.0%} "
            f"in this way reached {record['reached'].median():.0%} of those at risk, at the median."
        )

    @cached_property
    def priority(self) -> np.ndarray:
        return self.rule_parts.sum(axis=1)

    @cached_property
    def standing(self) -> np.ndarray:
        return self.rule_standing

    @cached_property
    def places(self) -> int:
        present = int(self.years.ranked_roll.highest(~self.years.left).sum())
        return min(self.capacity or max(round(USUAL_SHARE * present), 1), present)

    @cached_property
    def students(self) -> pd.DataFrame:
        table = self._ranked(np.full(len(self.years.ranked), np.nan))
        return self._noted(self._with_reasons(table, self.rule_parts), self.years.remarks)
