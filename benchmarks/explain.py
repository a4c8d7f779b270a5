"""SHAP values against `shap.KernelExplainer` at equal error, in CPU time for each explained row.

KernelExplainer's budget of coalitions rises until it is as accurate as we are, and it is charged for the last budget
that was still less accurate, so each ratio is a lower bound. It stops at twice its default budget.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.common import Row, cpu_seconds, report
from smallcohort.data.cohort import load_cohort
from smallcohort.evaluation.search import Data, fit_setting
from smallcohort.evaluation.splits import holdouts
from smallcohort.explain.coding import model_output
from smallcohort.explain.reference import kernel_values, reference_values
from smallcohort.explain.shapley import draw_rows, shap_values
from smallcohort.models import benchmark_paper
from smallcohort.models.voting_members import ALL, paper_vote

CLASSIFIERS = [
    (benchmark_paper.ESPA, {"n_boxes": 10, "eps_entropy": 0.01, "eps_class": 1e-3}),
    (benchmark_paper.FOREST, {"n_estimators": 256, "min_samples_leaf": 3}),
    (benchmark_paper.NETWORK, {"hidden": (32, 16, 8, 4)}),
    (benchmark_paper.SVM, {"C": 0.01}),
]
BUDGETS = [64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2112, 3072, 4096]
ROUNDING = 1e-5  # a relative error below this is none

Peer = Callable[[int], Any]


def encoded_peer(pipeline: Any, rows: pd.DataFrame, background: pd.DataFrame) -> Peer:
    """KernelExplainer at its fastest: a value is the number of a row that has it, so encoding is one look-up."""
    table = pd.concat([rows, background], ignore_index=True)
    encoded, sources = pipeline[0].transform(table), pipeline[0].sources_
    holders = table.apply(lambda column: table.index.to_series().groupby(column, dropna=False).transform("first"))
    own, others = np.split(holders.to_numpy(float), [len(rows)])

    def output(codes: np.ndarray) -> np.ndarray:
        return model_output(pipeline[-1], encoded[codes.astype(int)[:, sources], np.arange(len(sources))])

    return partial(kernel_values, output, own, others)


def timed(function: Callable[[], Any]) -> tuple[np.ndarray, float]:
    results = []
    seconds = cpu_seconds(lambda: results.append(function()))
    return np.asarray(results[0]), seconds


def race(name: str, model: Any, rows: pd.DataFrame, background: pd.DataFrame, peer: Peer, target: str) -> list[Row]:
    """We explain all of `rows`, as a notebook does. The peer explains the first few, on which errors are measured."""
    shared = len(peer(BUDGETS[0]))  # these two calls also load each side's code
    truth = shap_values(model, rows[:shared], background, orders=1000, random_state=1).values.to_numpy()

    def error(values: np.ndarray) -> float:
        return np.abs(values[:shared] - truth).mean() / np.abs(truth).mean()

    values, seconds = timed(lambda: shap_values(model, rows, background).values)
    charged = None
    for budget in BUDGETS if error(values) > ROUNDING else (BUDGETS[0], BUDGETS[-1]):
        found, spent = timed(partial(peer, budget))
        matched = error(found) <= max(error(values), ROUNDING)
        if charged is None or not matched:
            charged = error(found), spent
        if matched:
            break
    return [
        Row(f"{name}: speed-up over KernelExplainer", charged[1] / shared / (seconds / len(rows)), "x", target),
        Row(f"{name}: our error", round(100 * error(values), 3), "% of mean |value|"),
        Row(f"{name}: KernelExplainer's error", round(100 * charged[0], 3), "% of mean |value|"),
        Row(f"{name}: {len(rows)} rows against {len(background)}", seconds, "CPU s"),
    ]


def classifiers() -> list[Row]:
    cohort = load_cohort("mathematics")
    data, split = Data(cohort.features, cohort.at_risk.to_numpy(int), "risk"), holdouts(cohort.at_risk, 1)[0]
    rows, background = data.X.iloc[split.test], draw_rows(data.X.iloc[split.train], 16)
    results = []
    for model, setting in CLASSIFIERS:
        pipeline = fit_setting(model, data, split, setting)
        results += race(model.name, pipeline, rows, background, encoded_peer(pipeline, rows[:20], background), ">= 10")
    return results


def vote(name: str, shared: int) -> list[Row]:
    cohort = load_cohort(name)
    split = holdouts(cohort.grade, 1, test_share=0.2, stratify=False)[0]
    training, rows = cohort.features.iloc[split.train], draw_rows(cohort.features.iloc[split.test], 200)
    model, background = paper_vote(ALL).fit(training, cohort.grade[split.train]), draw_rows(training, 50)
    peer = partial(reference_values, model, rows[:shared], background)
    return race(f"Vote on {cohort.name}", model, rows, background, peer, ">= 20")


if __name__ == "__main__":
    with threadpool_limits(1):
        report("explain", [*classifiers(), *vote("performance-index", 10), *vote("performance-factors", 1)])
