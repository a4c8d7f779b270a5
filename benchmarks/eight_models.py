"""CPU and AUC of the benchmark's eight models against the plain port, on the same few splits of each scenario."""

import os
import time
import warnings

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.common import Row, report
from smallcohort import load_cohort
from smallcohort.data.encoding import TableEncoder
from smallcohort.evaluation.loop import Problem
from smallcohort.evaluation.metrics import auc
from smallcohort.evaluation.scenarios import scenarios
from smallcohort.evaluation.search import search
from smallcohort.models.benchmark_paper import LSTM, PAPER_MODELS

SPLITS, FULL_PROTOCOL = 4, 200


def race(problem: Problem) -> list[dict]:
    """Both sides on one scenario, on one core. Compilation is left out on both sides."""
    os.environ["PJRT_NPROC"] = "1"
    from benchmarks.plain_port import tuned_auc

    warnings.simplefilter("ignore")
    X, y, (warm_up, *splits) = TableEncoder().fit_transform(problem.X), problem.data.y, problem.splits
    tuned_auc(LSTM, X, y, warm_up)
    rows = []
    for model in PAPER_MODELS:
        search(model, problem.data, warm_up)
        for split in splits:
            start = time.process_time()
            ours = float(auc(y[split.test], search(model, problem.data, split).response[:, 1]))
            middle = time.process_time()
            port = tuned_auc(model, X, y, split)
            times = {"ours": middle - start, "port": time.process_time() - middle}
            rows.append({"model": model.name, "gap": ours - port} | times)
    return rows


def main() -> None:
    problems = [case.problem(SPLITS + 1) for case in scenarios(map(load_cohort, ["mathematics", "portuguese"]))]
    table = pd.DataFrame(row for rows in Parallel(n_jobs=2)(map(delayed(race), problems)) for row in rows)
    models = table.groupby("model", sort=False)
    means, error = models.mean(), 2 * models["gap"].sem()
    port, ours, count = means["port"].sum(), means["ours"].sum(), SPLITS * len(problems)
    rows = [
        Row(f"Plain port, one split (mean of {count})", port, "CPU s"),
        Row(f"smallcohort, one split (mean of {count})", ours, "CPU s"),
        Row(f"Plain port, scaled up to {FULL_PROTOCOL} splits", port * FULL_PROTOCOL / 60, "CPU min"),
        Row("Eight models, less CPU than the port", port / ours, "x"),
    ]
    for name, mean in means.iterrows():
        rows.append(Row(f"{name}, less CPU", mean["port"] / mean["ours"], "x"))
    for name, gap in means["gap"].items():
        rows.append(Row(f"{name}, mean AUC minus the port's", gap))
        rows.append(Row(f"{name}, two standard errors of that", error[name]))
    report("eight_models", rows)


if __name__ == "__main__":
    main()
