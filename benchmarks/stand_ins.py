"""What each hand-written part saves in a cold `make all`, against the best library call, or how it is more right.

A part stays if it saves a tenth of that run's CPU time. The saving is that on a few calls, times the number in a run.
`eight_models` has the forest, the networks and eSPA+.
"""

import csv
import io
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd
from scipy.special import expit
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks import plain_port
from benchmarks.common import Row, best_seconds, cpu_seconds, report
from smallcohort import load_cohort
from smallcohort.data.builtin import school
from smallcohort.data.encoding import TableEncoder
from smallcohort.data.reading import formats
from smallcohort.data.reading.percentages import percent_columns
from smallcohort.evaluation.loop import Problem
from smallcohort.evaluation.metrics import auc, risk_metrics
from smallcohort.evaluation.scenarios import scenarios
from smallcohort.models.benchmark_paper import ESPA, LASSO, SVM
from smallcohort.models.model import Model
from smallcohort.models.risk.model import _calibrate
from smallcohort.studies.schools.pools import Pool
from smallcohort.studies.tiny import classifiers

RANDOM = np.random.default_rng(0)
# In a cold run, with the notebooks' default parameters.
TRIALS, TRIALS_ON_UCI, TINY_STEPS, RESAMPLES = 39_000, 15_000, 27_000, 24_000
SEARCHES_ON_UCI, SEARCHES_ELSEWHERE = 900, 450  # for each of the eight models
ELSEWHERE = ["oulad", "bagrut", "auckland", "econmath", "star", "probation"]  # every fourth of notebook 11's cohorts


def saving(name: str, ours: Callable[[], Any], peer: Callable[[], Any], in_a_run: int, calls: int = 20) -> Row:
    return Row(name, (best_seconds(peer, calls) - best_seconds(ours, calls)) * in_a_run / 60, "CPU min saved")


def tiny_classifiers() -> list[Row]:
    """One leave-one-out step of notebook 07: 37 students, five indicators, the whole grid."""
    X = RANDOM.random((38, 5))
    y = np.digitize(X[:-1, 0] + RANDOM.normal(0, 0.2, 37), [0.25, 0.5, 0.75])
    mlp = partial(MLPClassifier, activation="logistic", solver="lbfgs", max_iter=50, alpha=0.1, random_state=0)
    races = [
        ("MLP", classifiers.mlp, [1, 3, 5], lambda units: mlp((units,))),
        ("kNN", classifiers.knn, [5, 7, 9], KNeighborsClassifier),
    ]

    def peer(grid: list[Any], make: Callable[[Any], Any]) -> None:
        for setting in grid:
            make(setting).fit(X[:-1], y).predict(X[-1:])

    return [
        saving(f"Tiny {name}", partial(ours, X[:-1], y, X[-1:], grid), partial(peer, grid, make), TINY_STEPS)
        for name, ours, grid, make in races
    ]


def through_a_grid(model: Model, fit_one: Callable[..., Any], problems: list[Problem]) -> float:
    """The mean CPU minutes that a search saves over one fit for each setting."""
    saved = []
    for problem in problems:
        X, y = clone(model.prepare).fit_transform(problem.X), problem.data.y
        fit, check = problem.splits[0].inner[0]
        ours = partial(model.estimator.predict_grid, model.settings, X[fit], y[fit], X[check])
        fits = [partial(fit_one, X[fit], y[fit], 0, **setting) for setting in model.settings]
        saved.append(sum(map(cpu_seconds, fits)) - best_seconds(ours))
    return float(np.mean(saved)) / 60


def svm(X: np.ndarray, y: np.ndarray, _seed: int, C: float) -> None:
    """Unlike the plain port's, it keeps to `max_iter`."""
    SVC(**SVM.estimator.get_params() | {"C": C}).fit(X, y)


def encoder(problem: Problem) -> Row:
    """Fitted on a split's training rows and applied to its test rows. Only trials on the UCI courses are counted."""
    peer = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False),
    )
    train, test = problem.X.iloc[problem.splits[0].train], problem.X.iloc[problem.splits[0].test]

    def encode(transformer: Any) -> None:
        transformer.fit_transform(train)
        transformer.transform(test)

    return saving("TableEncoder", partial(encode, TableEncoder()), partial(encode, peer), TRIALS_ON_UCI)


def scores() -> list[Row]:
    """A trial's six scores, and the AUCs of a whole eSPA+ grid."""
    y, grid = RANDOM.random(130) < 0.3, RANDOM.random((len(ESPA.settings), 130)).round(2)

    def six_scores() -> None:
        metrics.roc_auc_score(y, grid[0])
        metrics.precision_recall_fscore_support(y, grid[0] > 0.5)
        metrics.accuracy_score(y, grid[0] > 0.5)

    def one_by_one() -> list[float]:
        return [metrics.roc_auc_score(y, each) for each in grid]

    response = np.column_stack([1 - grid[0], grid[0]])
    return [
        saving("Scores of a trial or resample", partial(risk_metrics, y, response), six_scores, TRIALS + RESAMPLES),
        saving(
            "A grid's AUCs from SciPy's ranks",
            partial(auc, y, grid),
            one_by_one,
            SEARCHES_ON_UCI + SEARCHES_ELSEWHERE,
            calls=1,
        ),
    ]


class GivenScore(ClassifierMixin, BaseEstimator):
    """Hands its one column on as the score to calibrate."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> "GivenScore":
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0] > 0


def calibration() -> list[Row]:
    """RiskModel's curve against Platt's, on 500 cohorts of 40 in which a higher score truly means a higher risk."""
    reversed_order, errors = np.zeros(2), np.zeros(2)
    for _ in range(500):
        score = RANDOM.normal(0, 0.3, 40)
        truth = 1 / (1 + np.exp(1.5 - 2 * score))
        while not 2 <= (y := RANDOM.random(40) < truth).sum() <= 38:
            pass
        intercept, slope = _calibrate(score, (y - y.mean()) / y.std(), y)
        column, everyone = score[:, None], np.arange(40)
        platt = CalibratedClassifierCV(FrozenEstimator(GivenScore().fit(column, y)), cv=[(everyone, everyone)])
        for place, risk in enumerate(
            [expit(intercept + slope * score), platt.fit(column, y).predict_proba(column)[:, 1]]
        ):
            reversed_order[place] += risk[score.argmax()] < risk[score.argmin()]
            errors[place] += np.mean((risk - truth) ** 2)
    return [
        Row("Calibration: rankings turned upside down by ours", reversed_order[0], "of 500"),
        Row("Calibration: by scikit-learn's sigmoid", reversed_order[1], "of 500"),
        Row("Calibration: its squared error over ours", errors[1] / errors[0], "x"),
    ]


def separators() -> list[Row]:
    """Files with each separator, with and without a title, decimal commas, names with commas, and a footnote."""
    right, table = np.zeros(2), school.students(30)
    forms = list(product(",;\t|", ["", "Year 9, spring; draft\n\n"], ".,", [False, True], ["", "Printed on 3 May\n"]))
    for separator, title, decimal, named, footnote in forms:
        rows = table.assign(Name="Doe, Jo") if named else table
        text = (
            title
            + rows.assign(Share=rows["Absences"] / 7).to_csv(sep=separator, decimal=decimal, index=False)
            + footnote
        )
        right[0] += formats._separator(text)[0] == separator
        with suppress(csv.Error):
            right[1] += csv.Sniffer().sniff(text, formats.SEPARATORS).delimiter == separator
    return [
        Row(f"Separator found by {name}", count, f"of {len(forms)}")
        for name, count in zip(["ours", "csv.Sniffer"], right, strict=True)
    ]


def percent_formats() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        with pd.ExcelWriter(path := Path(folder) / "marks.xlsx", engine="openpyxl") as writer:
            school.students(400).to_excel(writer, sheet_name="Marks", index=False)
            writer.sheets["Marks"]["C2"].number_format = "0%"

        def peer() -> list[str]:
            sheet = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True)["Marks"]
            return [cell.number_format for row in sheet.iter_rows(max_row=201) for cell in row]

        ratio = best_seconds(peer, 3) / best_seconds(partial(percent_columns, path, "Marks", 1), 3)
        return Row("Percent formats in xlsx, less CPU than openpyxl", ratio, "x")


def main() -> list[Row]:
    cases = scenarios(map(load_cohort, ["mathematics", "portuguese"]))
    problems = [case.problem(1).without(removed) for case in cases for removed in ([], case.cohort.earlier_grades)]
    others = [Pool.of(load_cohort(name), 2400).problem(200, 1) for name in ELSEWHERE]
    grids = []
    for model, fit_one in (SVM, svm), (LASSO, plain_port.lasso):
        on_uci, elsewhere = (through_a_grid(model, fit_one, each) for each in (problems, others))
        minutes = on_uci * SEARCHES_ON_UCI + elsewhere * SEARCHES_ELSEWHERE
        grids.append(Row(f"{model.name} along its grid", minutes, "CPU min saved"))
    savings = [*tiny_classifiers(), *grids, encoder(problems[0]), *scores()]
    return [*savings, percent_formats(), *calibration(), *separators()]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        report("stand_ins", main())
