"""A course in two consecutive years, as a problem for each week, and what its weekly lists add up to."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from smallcohort.data.builtin import oulad
from smallcohort.data.cohort import Cohort, open_term
from smallcohort.data.features import as_features
from smallcohort.data.gradebooks.term import Term, marks_so_far
from smallcohort.data.outcome import read_outcome
from smallcohort.data.screening.leaks import find_leaks
from smallcohort.data.screening.sensitive import sensitive_columns
from smallcohort.evaluation.loop import Evaluation, Problem
from smallcohort.evaluation.splits import Split
from smallcohort.reprs import Short

EVERYTHING, RECORDS, BACKGROUND, MARKS = "Records and background", "Records alone", "Background alone", "Marks so far"


@dataclass(frozen=True, eq=False, repr=False)
class Season(Short):
    cohort: Cohort
    course: str
    years: list[Term]  # the one to learn from, and the next

    def problems(self, week: int) -> dict[str, Problem]:
        """For each set of columns: learn from the first year as it stood after `week`, and test on the second."""
        roles, tables = self.cohort.roles, [term.tables(7 * week, by_item=False)[0] for term in self.years]
        unsafe = self._unsafe(tables[0])
        dated = [name for name in tables[0].attrs["dated"] if name in tables[1] and name not in unsafe]
        tables = [oulad.enrolled(table, 7 * week) if oulad.LEFT in table else table for table in tables]
        both = pd.concat(tables, keys=[0, 1], join="inner")
        outcome = read_outcome(both[roles.outcome].reset_index(drop=True), roles.pass_mark, roles.at_risk)
        both = both.iloc[outcome.values.index]
        known = both.columns.intersection(self.years[0].rosters[0].columns).difference(
            [*dated, *sensitive_columns(both)]
        )
        background = [name for name in self.cohort.features if name in known]
        X, later = as_features(both[[*dated, *background]], roles), both.index.get_level_values(0) == 1
        X[MARKS] = X[marks_so_far(X)].mean(axis=1).astype(float)
        sets = {EVERYTHING: [*dated, *background], RECORDS: dated, BACKGROUND: background, MARKS: [MARKS]}
        split = Split(np.flatnonzero(~later), np.flatnonzero(later))
        labels = {"cohort": self.cohort.name, "course": self.course, "week": week}
        grade = None if outcome.grade is None else outcome.grade.to_numpy()
        return {
            name: Problem(
                labels | {"columns": name},
                X[columns],
                outcome.at_risk.to_numpy(),
                [split],
                "risk",
                grade,
                outcome.pass_mark,
            )
            for name, columns in sets.items()
            if columns
        }

    def last_days(self) -> pd.Series:
        """For each student of the second year, the day on which they left or else that of the course's last record."""
        roster, end = self.years[1].rosters[0], self.years[1].last_day(0)
        return roster[oulad.LEFT].fillna(end) if oulad.LEFT in roster else pd.Series(end, roster.index)

    def _unsafe(self, table: pd.DataFrame) -> dict[str, str]:
        """A school's own records may come to hold the final grade itself."""
        if not self.cohort.private:
            return {}
        return find_leaks(table[table.attrs["dated"]], table[self.cohort.roles.outcome].dropna(), None)


def seasons(cohort: Cohort) -> list[Season]:
    """Each of OULAD's presentations with the next, or a cohort's dated records with those of its later year."""
    if cohort.roles.file.startswith("builtin:oulad/"):
        pairs = [(a, b) for a, b in pairwise(oulad.presentations().items()) if a[0][0] == b[0][0]]
        return [Season(cohort, f"{a[0][0]}, {a[0][1]} to {b[0][1]}", [a[1], b[1]]) for a, b in pairs]
    if not (cohort.roles.records and cohort.at_risk is not None and cohort.later):
        return []
    term = open_term(cohort.roles, cohort.folder)
    return [Season(cohort, cohort.name, [term.only(year, np.arange(len(term.rosters[year]))) for year in (0, 1)])]


def lists(run: Evaluation, share: float) -> pd.DataFrame:
    """Each trial's test students, by their place in the roster, with the top `share` of them `flagged`.

    Ties are broken at random, in the same way every week.
    """
    tables = []
    for trial in run.trials:
        students = trial.problem.X.index.get_level_values(1)[trial.split.test]
        ties = np.random.default_rng(0).random(students.max() + 1)[students]
        places = np.argsort(np.lexsort((ties, -trial.fit.response[:, 1])))
        found = {"student": students, "at_risk": trial.actual == 1, "flagged": places < round(share * len(students))}
        tables.append(pd.DataFrame(trial.problem.labels | found))
    return pd.concat(tables, ignore_index=True)


def churn(listed: pd.DataFrame) -> pd.DataFrame:
    """For each list but the first, the share of it that is `new`: not on the list before."""
    keys = ["cohort", "course", "columns"]
    before = listed.sort_values("week", kind="stable").groupby([*keys, "student"])["flagged"].shift(fill_value=False)
    later = listed.assign(new=~before)[listed["flagged"] & (listed["week"] > listed["week"].min())]
    return later.groupby([*keys, "week"], sort=False)["new"].mean().reset_index()


def warning(listed: pd.DataFrame, season: Season) -> pd.DataFrame:
    """For each student at risk: `weeks` from their first flag to their last day; blank if never flagged."""
    rows = listed[(listed["course"] == season.course) & listed["at_risk"]]
    first = (
        rows["week"]
        .where(rows["flagged"])
        .groupby([rows["cohort"], rows["columns"], rows["student"]], sort=False)
        .min()
    )
    ends = season.last_days()[first.index.get_level_values("student")].to_numpy() / 7
    return (ends - first).clip(lower=0).to_frame("weeks").reset_index().drop(columns="student")
