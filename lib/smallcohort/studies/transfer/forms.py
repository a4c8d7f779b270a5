"""Tests of skill rates on a single set of answers, by assigning its items at random to two forms."""

import numpy as np
import pandas as pd

from smallcohort.compute.parallel import compute
from smallcohort.data.cohort import Cohort
from smallcohort.data.items import Items, read_items
from smallcohort.errors import Unsuitable
from smallcohort.evaluation.metrics import auc
from smallcohort.evaluation.search import Data, search, stripped
from smallcohort.evaluation.splits import Split, holdouts
from smallcohort.models.model import Model

RATES, TOTAL = "Skill rates", "Total score"
WHOLE, SAME, OTHER = "Whole test", "Half, same items", "Half, other items"


def deal_items(items: Items, random: np.random.Generator) -> tuple[pd.Index, pd.Index]:
    """Two forms with no item in common, which share out the items of each skill of the map's first level evenly."""
    if items.answers.shape[1] < 2:
        raise Unsuitable("Two forms need at least two items.")
    skill = items.encoder.fit(items.answers).skills_of(items.answers).to_numpy().argmax(axis=1)
    shuffled = random.permutation(len(skill))
    by_skill = items.answers.columns[shuffled[np.argsort(skill[shuffled], kind="stable")]]
    return by_skill[::2], by_skill[1::2]


def form_scores(cohort: Cohort, model: Model, deals: int, most_students: int = 2000) -> pd.DataFrame:
    """The model's AUC for each `split`, `test` and set of `features` (skill rates, or the total).

    Each split has its own forms.
    Three quarters of the students train. The others are tested on the whole test, on the form that the
    model was trained on, and on the other form. Each form takes both parts, so that neither's quality counts.
    A cohort of over `most_students` is sampled, since every split encodes and fits afresh.
    """
    items = read_items(cohort)
    chosen = np.sort(np.random.default_rng(0).permutation(len(items.answers))[:most_students])
    sample = Items(items.encoder.fit(items.answers), items.answers.iloc[chosen])
    y = np.asarray(cohort.at_risk, dtype=int)[chosen]
    students = cohort.student_codes[chosen]
    tasks = [(stripped(model), sample, y, split) for split in holdouts(y, deals, groups=students)]
    tables = [table.assign(split=deal) for deal, table in enumerate(compute(_score_deal, tasks, "Random forms"))]
    return pd.concat(tables, ignore_index=True).assign(cohort=cohort.name)


def _score_deal(model: Model, items: Items, y: np.ndarray, split: Split) -> pd.DataFrame:
    # The tables stack every student three times: on the first form, on the second, and on the whole test.
    sittings = [*(items.answers[form] for form in deal_items(items, np.random.default_rng(split.seed))), items.answers]
    tables = {
        RATES: pd.concat(map(items.encoder.transform, sittings), ignore_index=True),
        TOTAL: pd.concat(map(items.encoder.total_rate, sittings), ignore_index=True).to_frame(TOTAL),
    }
    rows = []
    for test, pairs in {WHOLE: [(2, 2)], SAME: [(0, 0), (1, 1)], OTHER: [(0, 1), (1, 0)]}.items():
        splits = [Split(split.train + trained * len(y), split.test + sat * len(y)) for trained, sat in pairs]
        for features, X in tables.items():
            risks = [search(model, Data(X, np.tile(y, 3), "risk"), each).response[:, 1] for each in splits]
            rows.append({"test": test, "features": features, "auc": auc(y[split.test], np.array(risks)).mean()})
    return pd.DataFrame(rows).assign(n_train=len(split.train), n_test=len(split.test))
