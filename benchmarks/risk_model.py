"""RiskModel against AutoGluon Tabular on the eight UCI scenarios, with eight shared 75/25 splits of each.

The peer gets its own environment under build/. Its 64 fits take about ten minutes, so its predictions are kept there,
named by their split, its script and its versions. Fit times come from fits made in this run.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import ttest_1samp
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit
from threadpoolctl import threadpool_limits

from benchmarks.common import Row, cpu_seconds, report
from smallcohort.data.builtin import school
from smallcohort.data.cohort import load_cohort
from smallcohort.evaluation.compare import paired, pooled
from smallcohort.models.risk import RiskModel

PEER_PACKAGES = [
    "autogluon.tabular==1.6.3",
    "lightgbm==4.7.0",
    "catboost==1.2.10",
    ("xgboost" if sys.platform == "darwin" else "xgboost-cpu") + "==3.2.0",
    "scikit-learn==1.9.1",
]
PEER_SCRIPT = Path(__file__).with_name("autogluon_peer.py")
BUILD = Path(__file__).parents[1] / "build"
ENVIRONMENT, PREDICTIONS = BUILD / "autogluon", BUILD / "autogluon-predictions"
SPLITS = 8
TIMED = [0, 24, 48]  # cases from both courses, both rules, with and without earlier grades


class Case(NamedTuple):
    """One split of one scenario."""

    scenario: str
    split: int
    X: pd.DataFrame
    grades: pd.Series
    mark: float
    is_test: np.ndarray

    def as_csv(self) -> str:
        at_risk = (self.grades < self.mark).astype(int)
        return self.X.assign(at_risk=at_risk, is_test=self.is_test).to_csv(index=False, lineterminator="\n")

    def fit(self, on_grades: bool = True) -> RiskModel:
        X, grades = self.X[~self.is_test], self.grades[~self.is_test]
        if on_grades:
            return RiskModel(self.mark, random_state=0).fit(X, grades)
        return RiskModel(random_state=0).fit(X, grades < self.mark)


def uci_cases() -> Iterator[Case]:
    for cohort in map(load_cohort, ["mathematics", "portuguese"]):
        grades, everything = cohort.grade, cohort.features
        tables = {"with": everything, "without": everything.drop(columns=list(cohort.earlier_grades))}
        for rule, mark in {"pass": cohort.roles.pass_mark, "average": grades.mean()}.items():
            for earlier, X in tables.items():
                scenario = f"{cohort.name}, {rule} rule, {earlier} earlier grades"
                splits = StratifiedShuffleSplit(SPLITS, test_size=0.25, random_state=0).split(X, grades < mark)
                for split, (_, test) in enumerate(splits):
                    yield Case(scenario, split, X, grades, mark, np.isin(np.arange(len(X)), test))


def peer_python() -> Path:
    python, installed = ENVIRONMENT / "bin" / "python", ENVIRONMENT / "installed.txt"
    if not installed.exists() or installed.read_text().split() != PEER_PACKAGES:
        venv.create(ENVIRONMENT, clear=True, symlinks=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEER_PACKAGES], check=True)
        installed.write_text("\n".join(PEER_PACKAGES))
    return python


def result_path(case: Case, folder: Path) -> Path:
    content = "\n".join([case.as_csv(), PEER_SCRIPT.read_text(), *PEER_PACKAGES])
    return folder / f"{hashlib.sha256(content.encode()).hexdigest()[:24]}.json"


def peer_results(cases: Sequence[Case], folder: Path) -> list[dict]:
    """The peer's result for each case, fitting those that `folder` does not hold yet."""
    paths = [result_path(case, folder) for case in cases]
    wanted = {path.with_suffix(".csv"): case for path, case in zip(paths, cases, strict=True) if not path.exists()}
    if wanted:
        command = [peer_python(), PEER_SCRIPT, *wanted]
        folder.mkdir(exist_ok=True)
        for path, case in wanted.items():
            path.write_text(case.as_csv())
        print(f"Fitting AutoGluon {len(wanted)} times", flush=True)
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        finished = subprocess.run(command, env=one_thread, capture_output=True, text=True)
        if finished.returncode:
            raise SystemExit(finished.stderr)
    return [json.loads(path.read_text()) for path in paths]


def score_all(cases: Sequence[Case]) -> pd.DataFrame:
    scores = []
    for case, peer in zip(cases, peer_results(cases, PREDICTIONS), strict=True):
        X, at_risk = case.X[case.is_test], case.grades[case.is_test] < case.mark
        risks = {
            "AutoGluon": peer["risk"],
            "RiskModel": case.fit().predict_proba(X)[:, 1],
            "RiskModel on labels alone": case.fit(on_grades=False).predict_proba(X)[:, 1],
        }
        shared = {"scenario": case.scenario, "split": case.split, "n_test": len(X), "n_train": len(case.X) - len(X)}
        for model, risk in risks.items():
            metrics = {"AUC": roc_auc_score(at_risk, risk), "Brier": brier_score_loss(at_risk, risk)}
            scores.append(shared | {"model": model} | metrics)
    return pd.DataFrame(scores)


def accuracy_rows(scores: pd.DataFrame) -> Iterator[Row]:
    for metric in ("AUC", "Brier"):
        for model, mean in scores.groupby("model")[metric].mean().items():
            yield Row(f"{metric}, {model}", mean)
        gaps = paired(scores, metric, "AutoGluon", by=["scenario"])
        for model, by_scenario in gaps.groupby("model"):
            mean, low, high = pooled(by_scenario)
            yield Row(f"{metric}, {model} minus AutoGluon", mean)
            yield Row(f"{metric}, {model} minus AutoGluon, 95% interval from", low)
            yield Row(f"{metric}, {model} minus AutoGluon, 95% interval to", high)

    auc = scores.pivot(index=["scenario", "split"], columns="model", values="AUC")
    gain = auc["RiskModel"] - auc["AutoGluon"]
    # The intervals above allow for other students. This one holds these students fixed and varies only the splits.
    low, high = ttest_1samp(gain.groupby("split").mean(), 0).confidence_interval()
    yield Row("AUC gain, 95% interval over splits alone, from", low)
    yield Row("AUC gain, 95% interval over splits alone, to", high)
    yield Row("Splits on which RiskModel has the higher AUC", (gain > 0).sum(), f"of {len(gain)}")
    for scenario, mean in gain.groupby("scenario").mean().items():
        yield Row(f"AUC gain: {scenario}", mean)


def timing_rows(cases: Sequence[Case]) -> Iterator[Row]:
    """Each side's first fit pays for imports and compilation, and is left out."""
    timed = [cases[position] for position in TIMED]
    with tempfile.TemporaryDirectory() as folder:
        peer = np.mean([result["cpu"] for result in peer_results([cases[1], *timed], Path(folder))[1:]])
    cases[1].fit()
    ours = np.mean([cpu_seconds(case.fit) for case in timed])
    yield Row("Fit, AutoGluon", peer, "CPU s")
    yield Row("Fit, RiskModel", ours, "CPU s")
    yield Row("Fit, AutoGluon over RiskModel", peer / ours, "x")


def scale_rows() -> Iterator[Row]:
    for size in (400, 4_000, 350_000):
        X = school.students(size=size).drop(columns="Student ID")
        grades, random = X.pop("Final grade"), np.random.default_rng(0)
        X = X.assign(**{f"Noise {number}": random.normal(size=size) for number in range(34 - X.shape[1])})
        model, label = RiskModel(10, random_state=0), f"{size:,} simulated students x 34"
        yield Row(f"Fit, {label}", cpu_seconds(partial(model.fit, X, grades)), "CPU s")
    yield Row(f"Risks, {label}", cpu_seconds(partial(model.predict_proba, X)), "CPU s")
    yield Row(f"Contributions, {label}", cpu_seconds(partial(model.contributions, X)), "CPU s")


def main() -> None:
    cases = list(uci_cases())
    with threadpool_limits(1):
        report("risk_model", [*accuracy_rows(score_all(cases)), *timing_rows(cases), *scale_rows()])


if __name__ == "__main__":
    main()
