"""The three cohort-transfer models on simulated year groups of a tenth of the paper's size, and of its size.

Each size runs in a process of its own, so that its peak memory is its own. Times are wall-clock, one model
after another, and include compiling the networks.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.common import Row, report, run_command
from smallcohort.data.builtin import school
from smallcohort.data.encoding import TableEncoder
from smallcohort.data.skills import SkillEncoder
from smallcohort.evaluation.metrics import auc
from smallcohort.evaluation.search import Data, search
from smallcohort.evaluation.splits import Split, holdouts
from smallcohort.models.model import Model
from smallcohort.models.token_networks import EmbeddingNetwork, FTTransformer
from smallcohort.models.undersampled_forest import UndersampledForest
from smallcohort.studies.transfer.cleaning import FeatureCleaner

SIZES = (35_000, 350_000)
GRID = {"max_depth": [4, 7, 11], "max_samples": [0.3, 0.6], "max_features": [0.3, 0.6], "n_estimators": [50, 100]}
MODELS = [
    Model("Random forest with its grid search", UndersampledForest(), GRID),
    Model("Embedding network", EmbeddingNetwork()),
    Model("FT-Transformer", FTTransformer()),
]
# The simulated effects are additive, so this is near the best that any model can do: it shows if one stopped too soon.
REFERENCE = Model("Logistic regression", LogisticRegression(), prepare=TableEncoder(scale="standard"))


def measure(size: int) -> dict[str, float]:
    """Seconds for each step and each model's AUC, training on one year group of `size` and predicting the next."""
    students = [school.students(size), school.later_students(size)]
    answers = [table(size).drop(columns=school.ID) for table in (school.answers, school.later_answers)]
    y = np.concatenate([table.pop(school.FINAL) < 10 for table in students]).astype(int)
    background = [table.drop(columns=[school.ID, school.FIRST_TERM, school.SECOND_TERM]) for table in students]

    start = time.perf_counter()
    encoder = SkillEncoder(school.skill_map(), ["Correct"], ["Wrong", "Omitted"]).fit(answers[0])
    cleaner = FeatureCleaner().fit(background[0])
    years = [encoder.transform(answers[year]).join(cleaner.transform(background[year])) for year in (0, 1)]
    X = pd.concat(years, ignore_index=True)
    figures = {"encoding": time.perf_counter() - start, "features": X.shape[1]}
    del students, answers, background, years

    tuning = holdouts(y[:size], 1, test_share=0.2)[0]
    split = Split(np.arange(size), np.arange(size, 2 * size), ((tuning.train, tuning.test),))
    for model in [*MODELS, REFERENCE]:
        start = time.perf_counter()
        risk = search(model, Data(X, y, "risk"), split).response[:, 1]
        figures |= {model.name: time.perf_counter() - start, f"{model.name} AUC": float(auc(y[size:], risk))}
    return figures | {"models": sum(figures[model.name] for model in MODELS)}


def in_own_process(size: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "figures.json"
        usage = run_command([sys.executable, "-m", "benchmarks.scale", size, result])
        return json.loads(result.read_text()) | {"memory": usage.peak_gb}


def main() -> None:
    small, large = map(in_own_process, SIZES)
    names = [model.name for model in MODELS]
    rows = [Row("Features", large["features"])]
    for size, figures in zip(SIZES, (small, large), strict=True):
        rows += [
            Row(f"{size:,} students: encode and clean both years", figures["encoding"], "s"),
            *(Row(f"{size:,} students: {name}, train and predict", figures[name], "s") for name in names),
            Row(f"{size:,} students: all three models", figures["models"], "s"),
            Row(f"{size:,} students: peak memory", figures["memory"], "GB"),
            *(
                Row(f"{size:,} students: {name}, later year", figures[f"{name} AUC"], "AUC")
                for name in [*names, REFERENCE.name]
            ),
        ]
    growing = {"encoding": "encoding time", "models": "time of the models", "memory": "peak memory"}
    rows += [Row(f"Ten times the students: {name}", large[key] / small[key], "x") for key, name in growing.items()]
    report("scale", rows)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        Path(sys.argv[2]).write_text(json.dumps(measure(int(sys.argv[1]))))
    else:
        main()
