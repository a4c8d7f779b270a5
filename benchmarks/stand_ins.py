"""Each hand-written part against the best library call for the same work. It must be 5x faster, or more right."""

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
from scipy import stats
from sklearn import config_context, metrics
from sklearn.calibration import _SigmoidCalibration
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.common import Row, best_seconds, report
from smallcohort import load_cohort
from smallcohort.data.builtin import school
from smallcohort.data.encoding import TableEncoder
from smallcohort.data.reading import formats
from smallcohort.data.reading.percentages import percent_columns
from smallcohort.evaluation.metrics import auc
from smallcohort.models.benchmark_paper import SVM
from smallcohort.models.dense import DenseClassifier
from smallcohort.models.risk.model import _calibrate
from smallcohort.studies.tiny import classifiers
from smallcohort.studies.transfer.later_scores import bootstrap_scores

RANDOM = np.random.default_rng(0)


def faster(name: str, ours: Callable[[], Any], peer: Callable[[], Any], calls: int = 20) -> Row:
    return Row(name, best_seconds(peer, calls) / best_seconds(ours, calls), "x")


def tiny_classifiers() -> list[Row]:
    """One leave-one-out step of notebook 07: 37 students, five indicators, the whole grid."""
    X = RANDOM.random((38, 5))
    y = np.digitize(X[:-1, 0] + RANDOM.normal(0, 0.2, 37), [0.25, 0.5, 0.75])
    mlp = partial(MLPClassifier, activation="logistic", solver="lbfgs", max_iter=50, alpha=0.1, random_state=0)
    races = [
        ("MLP", classifiers.mlp, X, [1, 3, 5], lambda units: mlp((units,))),
        ("naive Bayes, numeric", classifiers.numeric_bayes, X, ["normal"], lambda _: GaussianNB()),
        ("naive Bayes, nominal", classifiers.nominal_bayes, X > 0.5, [None], lambda _: BernoulliNB()),
        ("SVM", classifiers.radial_svm, X, [0.25, 0.5, 1], lambda cost: SVC(C=cost)),
        ("kNN", classifiers.knn, X, [5, 7, 9], KNeighborsClassifier),
        ("LDA", classifiers.lda, X, [None], lambda _: LinearDiscriminantAnalysis(solver="lsqr")),
    ]

    def peer(table: np.ndarray, grid: list[Any], make: Callable[[Any], Any]) -> None:
        for setting in grid:
            make(setting).fit(table[:-1], y).predict(table[-1:])

    return [
        faster(f"Tiny {name}", partial(ours, table[:-1], y, table[-1:], grid), partial(peer, table, grid, make))
        for name, ours, table, grid, make in races
    ]


def dense_networks() -> list[Row]:
    """The same steps on the same rows. `eight_models` has the LSTM, which scikit-learn lacks."""
    cohort = load_cohort("simulated")
    X, y = TableEncoder(scale="standard").fit_transform(cohort.features[:200]), RANDOM.integers(2, size=200)
    rows = []
    for name, hidden, solver, steps in ("L-BFGS", (12, 8, 4), "lbfgs", 100), ("Adam", (10,), "adam", 100):
        ours = DenseClassifier(hidden, solver=solver, epochs=steps, random_state=0)
        peer = MLPClassifier(
            hidden, solver=solver, max_iter=steps, batch_size=32, tol=0, n_iter_no_change=steps, random_state=0
        )
        race = faster(
            f"Dense network, {name}, each step", partial(ours.fit, X, y), partial(peer.fit, X.astype("f4"), y), 3
        )
        rows.append(race._replace(value=race.value * ours.n_iter_ / peer.n_iter_))
    return rows


def svm_path() -> Row:
    """Notebook 06's grid on the mathematics course. LIBSVM too skips the costs that can change nothing."""
    cohort = load_cohort("mathematics")
    X, y = TableEncoder().fit_transform(cohort.features.drop(columns=cohort.earlier_grades)), cohort.at_risk
    grid = SVM.settings, X[:200], y[:200], X[200:]
    ours, peer = (partial(way, *grid) for way in (SVM.estimator.predict_grid, SVM.estimator._fit_each))
    return faster("SVM along its costs", ours, peer, 3)


def areas_under_curves() -> list[Row]:
    """One split's score, and a whole eSPA+ grid's."""
    y, grid = RANDOM.random(130) < 0.3, RANDOM.random((880, 130)).round(2)

    def mann_whitney(scores: np.ndarray) -> np.ndarray:
        return stats.mannwhitneyu(scores[..., y], scores[..., ~y], axis=-1, method="asymptotic").statistic

    rows = []
    for name, scores, calls in ("one score", grid[:1], 200), ("880 scores", grid, 1):
        ours = partial(auc, y, scores[0] if len(scores) == 1 else scores)
        peers = partial(mann_whitney, scores), lambda scores=scores: [metrics.roc_auc_score(y, each) for each in scores]
        rows.append(min((faster(f"AUC, {name}", ours, peer, calls) for peer in peers), key=lambda row: row.value))
    return rows


def bootstrap() -> Row:
    """Notebook 08's scores on 100 resamples of 10,000 students."""
    risk = RANDOM.random(10_000)
    y = (RANDOM.random(10_000) < risk).astype(int)

    def scores(y: np.ndarray, risk: np.ndarray) -> list[float]:
        return [metrics.roc_auc_score(y, risk), np.mean((y - risk) ** 2), *metrics.confusion_matrix(y, risk > 0.5).flat]

    peer = partial(stats.bootstrap, (y, risk), scores, n_resamples=100, paired=True, method="percentile")
    return faster(
        "Bootstrap of a later group's scores", partial(bootstrap_scores, y, risk, np.arange(10_000), 100), peer, 1
    )


def calibration() -> list[Row]:
    """RiskModel's curve against Platt's, on 500 cohorts of 40 in which a higher score truly means a higher risk."""
    reversed_order, errors = np.zeros(2), np.zeros(2)
    for _ in range(500):
        score = RANDOM.normal(0, 0.3, 40)
        truth = 1 / (1 + np.exp(1.5 - 2 * score))
        while not 2 <= (y := RANDOM.random(40) < truth).sum() <= 38:
            pass
        platt = _SigmoidCalibration().fit(score, y)
        for place, (intercept, slope) in enumerate(
            [_calibrate(score, (y - y.mean()) / y.std(), y), (-platt.b_, -platt.a_)]
        ):
            reversed_order[place] += slope < 0
            errors[place] += np.mean((1 / (1 + np.exp(-intercept - slope * score)) - truth) ** 2)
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

        return faster("Percent formats in xlsx, against openpyxl", partial(percent_columns, path, "Marks", 1), peer, 3)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1), config_context(assume_finite=True, skip_parameter_validation=True):
        speed = [*tiny_classifiers(), *dense_networks(), svm_path(), *areas_under_curves(), bootstrap()]
        report("stand_ins", [*speed, percent_formats(), *calibration(), *separators()])
