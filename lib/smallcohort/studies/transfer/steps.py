"""What a model of skill rates loses on a later year group that sat another test."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from smallcohort.evaluation.intervals import Estimate, auc_gain, auc_interval
from smallcohort.evaluation.loop import evaluate
from smallcohort.evaluation.splits import Split, folds
from smallcohort.models.model import Model
from smallcohort.studies.transfer.forms import RATES, TOTAL
from smallcohort.studies.transfer.year_groups import LEAST_PER_CLASS, YearGroups


def cost_of_transfer(problem: YearGroups, model: Model) -> Estimate:
    """On the later group, the AUC of the model trained on the first minus that of one cross-validated within it."""
    later, students = problem.split.test, problem.later_students
    within = [Split(later[each.train], later[each.test]) for each in folds(problem.y[later], 5, groups=students)]
    transferred, retrained = (
        evaluate(replace(problem, X=problem.X[problem.rates], splits=splits), [model]).predictions.sort_values("row")
        for splits in (problem.splits, within)
    )
    return auc_gain(problem.y[later] == 1, transferred["score"].to_numpy(), retrained["score"].to_numpy(), students)


def year_to_year(problem: YearGroups, model: Model) -> pd.DataFrame:
    """For each `step` from one of the cohort's units to the next: the AUC of skill rates, and of the total score."""
    groups = [problem.cohort, problem.cohort.later]
    units = pd.concat([group.units for group in groups if group], ignore_index=True)
    years = pd.Series(problem.y).groupby([units.index >= len(problem.split.train), units]).indices
    usable = {
        key: rows for key, rows in years.items() if np.bincount(problem.y[rows], minlength=2).min() >= LEAST_PER_CLASS
    }
    found = []
    for ((was_later, first), train), ((is_later, second), test) in pairwise(usable.items()):
        step = f"{first} to {second}{': new test' * int(is_later != was_later)}"
        for features, X in {RATES: problem.X[problem.rates], TOTAL: problem.total_alone().X}.items():
            risk = evaluate(replace(problem, X=X, splits=[Split(train, test)]), [model]).predictions["score"].to_numpy()
            estimate = auc_interval(problem.y[test] == 1, risk, problem.students[test])
            found.append(problem.labels | {"step": step, "features": features} | estimate._asdict())
    return pd.DataFrame(found)
