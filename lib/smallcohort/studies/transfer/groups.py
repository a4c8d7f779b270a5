"""A training year group and a later one as a problem for the evaluation loop."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from smallcohort.data.cohort import Cohort
from smallcohort.data.items import read_items
from smallcohort.data.screening.identifiers import naming_columns
from smallcohort.data.skills import SkillEncoder
from smallcohort.data.students import student_codes, tell_apart
from smallcohort.errors import Unsuitable
from smallcohort.evaluation.loop import Problem
from smallcohort.evaluation.splits import Split, holdouts
from smallcohort.studies.transfer.cleaning import FeatureCleaner
from smallcohort.studies.transfer.forms import deal_items

LEAST_PER_CLASS = 5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class YearGroups(Problem):
    """Both year groups in one table, cleaned. The one split trains on the first and tests on the later."""

    cohort: Cohort
    students: np.ndarray  # a code for each row
    baseline: pd.DataFrame  # what a baseline reads: the test's total or, without items, any earlier grades
    dropped: pd.Series  # why each dropped feature went
    rates: list[str]  # the features that are skill rates

    @property
    def split(self) -> Split:
        return self.splits[0]

    @property
    def prevalence(self) -> float:
        """The share at risk in the training year group."""
        return float(self.y[self.split.train].mean())

    @property
    def later_students(self) -> np.ndarray:
        """The student of each later row, numbered from 0."""
        return student_codes(self.students[self.split.test])

    def baseline_alone(self) -> "YearGroups":
        return replace(self, X=self.baseline)

    def with_seeds(self, count: int) -> "YearGroups":
        """The same split `count` times, each with its own seed for the models."""
        return replace(self, splits=[replace(self.split, seed=seed) for seed in range(count)])


def with_options(cohort: Cohort, **options: Any) -> Cohort:
    """A built-in cohort again, with other options such as its `size`."""
    return Cohort.open(replace(cohort.roles, options=cohort.roles.options | options), cohort.folder)


def year_groups(
    cohort: Cohort, cleaner: FeatureCleaner | None = None, tuning_share: float = 0.2, **labels: Any
) -> YearGroups:
    """Pair a cohort with its later year group, and clean the features by what the first alone shows.

    With item answers, skill rates replace the items and the earlier grades. With answers and no later year group, the
    students go at random into two groups, and the items into two forms that one group each sits.
    """
    groups = [cohort, cohort.later] if cohort.later else [cohort]
    y = np.concatenate([np.asarray(group.at_risk, dtype=int) for group in groups])
    rows_of_both = pd.concat([group.rows for group in groups], join="inner", ignore_index=True)
    students = tell_apart(
        rows_of_both, cohort.roles.id, [name for name in naming_columns(cohort.left_out) if name in rows_of_both]
    )
    if cohort.later:
        train, test = np.split(np.arange(len(y)), [len(cohort.features)])
    else:
        halves = holdouts(y, 1, test_share=0.5, groups=students)[0]
        train, test = halves.train, halves.test
    for rows, which in (train, "training"), (test, "later"):
        if (fewest := np.bincount(y[rows], minlength=2).min()) < LEAST_PER_CLASS:
            problem = f"{fewest} student(s) in its smaller class, and {LEAST_PER_CLASS} are needed"
            raise Unsuitable(f"The {which} group of {cohort.name} has {problem}.")

    features = [group.features for group in groups]
    rates = pd.DataFrame(index=range(len(y)))
    if cohort.roles.items:
        encoder, sittings = sittings_of(cohort, train, test)
        rates = pd.concat(map(encoder.transform, sittings)).sort_index()
        total = pd.concat(map(encoder.total_rate, sittings)).sort_index()
        items = [name for answers in sittings for name in answers]
        features = [table.drop(columns=[*items, *cohort.earlier_grades], errors="ignore") for table in features]
    X = pd.concat(features, join="inner", ignore_index=True)
    marks = [name for name in cohort.earlier_grades if name in X]
    baseline = total.to_frame("total") if cohort.roles.items else X[marks]
    unshared = {name: "in one year group only" for table in features for name in table if name not in X}
    unshared |= {name: reason for name, reason in cohort.left_out.items() if name in unshared}

    # Of correlated columns the cleaner keeps the first, which should be the latest grade.
    X = X[[*reversed(marks), *X.columns.drop(marks)]]
    if len(set(map(cohort.label, X.columns))) == X.shape[1]:
        X = X.rename(columns=cohort.label)
    cleaner = clone(cleaner or FeatureCleaner()).fit(X.iloc[train])
    X = pd.concat([rates, cleaner.transform(X)], axis=1)
    if X.columns.empty:
        raise Unsuitable(f"Cleaning leaves {cohort.name} with no feature.")
    tuning = holdouts(y[train], 1, test_share=tuning_share, groups=students[train])[0]
    return YearGroups(
        {"cohort": cohort.name, **labels},
        X,
        y,
        [Split(train, test, ((train[tuning.train], train[tuning.test]),))],
        cohort=cohort,
        students=students,
        baseline=baseline,
        dropped=pd.Series(unshared | cleaner.dropped_.to_dict(), dtype="str"),
        rates=list(rates),
    )


def sittings_of(cohort: Cohort, train: np.ndarray, test: np.ndarray) -> tuple[SkillEncoder, list[pd.DataFrame]]:
    """The encoder of the training group's test, and either group's answers, indexed by row."""
    items = read_items(cohort)
    if cohort.later:
        sittings = [items.answers, read_items(cohort, later=True).answers.set_axis(test)]
    else:
        forms = deal_items(items, np.random.default_rng(0))
        sittings = [items.answers.loc[rows, form] for rows, form in zip((train, test), forms, strict=True)]
    return items.encoder.fit(sittings[0]), sittings
