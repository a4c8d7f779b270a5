"""Fit AutoGluon Tabular on prepared splits. Runs in the peer's own environment, so it imports nothing of ours.

Each argument is a CSV file with the features, `at_risk` and `is_test`. Its result goes beside it, as JSON.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

MODELS = ["GBM", "CAT", "XGB", "RF", "XT", "LR"]


def fit_and_predict(table: pd.DataFrame) -> dict:
    is_test = table.pop("is_test")
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("at_risk", eval_metric="roc_auc", path=f"{folder}/models", verbosity=0)
        wall, cpu = time.perf_counter(), time.process_time()
        predictor.fit(
            table[~is_test],
            hyperparameters={name: {} for name in MODELS},
            num_bag_folds=5,
            num_stack_levels=0,
            num_cpus=1,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
            raise_on_model_failure=True,
        )
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        risk = predictor.predict_proba(table[is_test].drop(columns="at_risk"))[1]
        return {"risk": risk.tolist(), "wall": wall, "cpu": cpu, "models": predictor.model_names()}


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        path.with_suffix(".json").write_text(json.dumps(fit_and_predict(pd.read_csv(path))))
