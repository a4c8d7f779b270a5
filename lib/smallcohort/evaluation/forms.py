"""Tests of skill rates on a single set of answers, by dealing its items into two forms."""

import numpy as np
import pandas as pd

from smallcohort.data.cohort import Cohort
from smallcohort.data.items import Items, read_items
from smallcohort.errors import Unsuitable
from smallcohort.evaluation.loop import Problem
from smallcohort.evaluation.splits import Split, holdouts

RATES, TOTAL = "Skill rates", "Total score"
WHOLE, SAME, OTHER = "Whole test", "Half, same items", "Half, other items"
MOST_STUDENTS = 2000  # larger cohorts are sampled, since every deal encodes and fits afresh


def deal_items(items: Items, random: np.random.Generator) -> tuple[pd.Index, pd.Index]:
    """Two forms with no item in common, which share out the items of each skill of the map's first level evenly."""
    if items.answers.shape[1] < 2:
        raise Unsuitable("Two forms need at least two items.")
    skill = items.encoder.fit(items.answers).skills_of(items.answers).to_numpy().argmax(axis=1)
    shuffled = random.permutation(len(skill))
    by_skill = items.answers.columns[shuffled[np.argsort(skill[shuffled], kind="stable")]]
    return by_skill[::2], by_skill[1::2]


def form_problems(cohort: Cohort, deals: int) -> list[Problem]:
    """Problems labelled by `features` (skill rates, or the total), `test` and `deal`, on the same students.

    In each deal, three quarters of the students train. The others are tested on the whole test, on the form that the
    model was trained on, and on the other form. Each form takes both parts, so that neither's quality counts.
    """
    items = read_items(cohort)
    chosen = np.sort(np.random.default_rng(0).permutation(len(items.answers))[:MOST_STUDENTS])
    y = np.asarray(cohort.at_risk, dtype=int)[chosen]
    encoder = items.encoder.fit(items.answers)
    answers = items.answers.iloc[chosen]
    items = Items(encoder, answers)
    students = None if cohort.students is None else cohort.students.iloc[chosen]

    problems = []
    for deal, split in enumerate(holdouts(y, deals, groups=students)):
        # The table stacks every student three times: on the first form, on the second, and on the whole test.
        sittings = [*(answers[form] for form in deal_items(items, np.random.default_rng(deal))), answers]
        tables = {
            RATES: pd.concat(map(encoder.transform, sittings), ignore_index=True),
            TOTAL: pd.concat(map(encoder.total_rate, sittings), ignore_index=True).to_frame(TOTAL),
        }
        for test, pairs in {WHOLE: [(2, 2)], SAME: [(0, 0), (1, 1)], OTHER: [(0, 1), (1, 0)]}.items():
            splits = [Split(split.train + fit * len(y), split.test + sat * len(y)) for fit, sat in pairs]
            labels = {"cohort": cohort.name, "test": test, "deal": deal}
            problems += [Problem(labels | {"features": name}, X, np.tile(y, 3), splits) for name, X in tables.items()]
    return problems


def by_deal(scores: pd.DataFrame) -> pd.DataFrame:
    """The loop's scores with the two directions of each deal averaged, and the deal as the `split`."""
    means = scores.groupby(["cohort", "features", "test", "deal"], sort=False)[["auc", "n_train", "n_test"]].mean()
    return means.reset_index().rename(columns={"deal": "split"})
