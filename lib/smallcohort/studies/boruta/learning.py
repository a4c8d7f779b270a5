"""Training accuracy beside test accuracy, for learning curves and for the gap between the two."""

import json
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import confusion_matrix

from smallcohort.evaluation.compare import pooled, summarise
from smallcohort.evaluation.intervals import Estimate
from smallcohort.evaluation.loop import Evaluation, Problem, evaluate
from smallcohort.evaluation.splits import Split
from smallcohort.models.model import Model


class AtDefaults(ClassifierMixin, BaseEstimator):
    """A classifier that may stop at its default number of iterations without a warning, and answers as it predicts."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.estimator_ = clone(self.estimator).fit(X, y)
        self.classes_ = self.estimator_.classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return (self.estimator_.predict(X)[:, None] == self.classes_).astype(float)


def train_and_test(
    problems: Iterable[Problem], models: Iterable[Model] | Callable[[Problem], Iterable[Model]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each fit's `train` and `test` accuracy, and its test rows' predictions. One fit predicts both sets of rows."""
    widened = [
        replace(
            problem, splits=[replace(each, test=np.concatenate([each.train, each.test])) for each in problem.splits]
        )
        for problem in problems
    ]
    return _parted(evaluate(widened, models))


def _parted(run: Evaluation) -> tuple[pd.DataFrame, pd.DataFrame]:
    scores, is_test = [], []
    for trial in run.trials:
        train, test = np.split(trial.predicted == trial.actual, [len(trial.split.train)])
        facts = {
            "split": trial.labels.get("fold", trial.number),
            "n_train": len(train),
            "n_test": len(test),
            "setting": json.dumps(trial.fit.setting, default=str),
        }
        scores.append(trial.labels | {"train": train.mean(), "test": test.mean()} | facts)
        is_test.append(np.arange(len(trial.actual)) >= len(train))
    return pd.DataFrame(scores), run.predictions[np.concatenate(is_test)]


def with_share_of_training(problem: Problem, share: float) -> Problem:
    """The problem with a random share of each class's training rows. A smaller share is part of every larger one."""
    splits = []
    for split in problem.splits:
        shuffled = np.random.default_rng(split.seed).permutation(split.train)
        members = [shuffled[problem.data.y[shuffled] == label] for label in np.unique(problem.data.y)]
        train = np.concatenate([rows[: int(np.ceil(share * len(rows)))] for rows in members])
        splits.append(Split(np.sort(train), split.test, seed=split.seed))
    return replace(problem, labels=problem.labels | {"share": share}, splits=splits)


def at_setting(model: Model, setting: str) -> Model:
    """The model with no grid, at a setting as the scores table writes it."""
    chosen = next(each for each in model.settings if json.dumps(each, default=str) == setting)
    return replace(model, estimator=clone(model.estimator).set_params(**chosen), grid={})


def epoch_history(model: Model, problem: Problem) -> pd.DataFrame:
    """A network's `train` and `test` accuracy after each `epoch`, on the problem's first split."""
    split, y, prepare = problem.splits[0], problem.data.y, clone(model.prepare)
    X_train = prepare.fit_transform(problem.X.iloc[split.train])
    watched = prepare.transform(problem.X.iloc[split.test]), y[split.test]
    network = clone(model.estimator).set_params(random_state=split.seed)
    return network.fit(X_train, y[split.train], monitor=watched).history_.assign(**problem.labels)


def by_rows(scores: pd.DataFrame) -> pd.DataFrame:
    """Training and test `accuracy` in one column, with a `panel` for each cohort and kind of rows."""
    tidy = scores.melt(["cohort", "features", "model"], ["train", "test"], "rows", "accuracy")
    return tidy.assign(panel=tidy["cohort"] + ": " + tidy["rows"].map({"train": "training rows", "test": "test rows"}))


def curves(steps: pd.DataFrame) -> pd.DataFrame:
    """Mean accuracy, with one standard deviation either side, for each `panel`, kind of `rows` and `step`."""
    tidy = steps.melt(["cohort", "model", "step"], ["train", "test"], "rows")
    tidy = tidy.assign(
        panel=tidy["model"] + ": " + tidy["cohort"], rows=tidy["rows"].map({"train": "Training", "test": "Test"})
    )
    means = tidy.groupby(["panel", "rows", "step"], sort=False)["value"].agg(["mean", "std"])
    means = means.loc[sorted(tidy["panel"].unique())]
    return means.assign(low=means["mean"] - means["std"], high=(means["mean"] + means["std"]).clip(upper=1))


def confusion(predictions: pd.DataFrame, bands: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """The `rows` of each `actual` and `predicted` band, with a `panel` for each model and cohort."""
    return pd.DataFrame(
        {"panel": f"{model}: {name}", "actual": bands[name][actual], "predicted": bands[name][predicted], "rows": count}
        for (model, name), part in predictions.groupby(["model", "cohort"])
        for (actual, predicted), count in np.ndenumerate(
            confusion_matrix(part["actual"], part["predicted"], labels=range(len(bands[name])))
        )
    )


def over_folds(values: pd.Series) -> Estimate:
    """The mean of values indexed by cohort, split, n_train and n_test, with an interval for overlapping folds."""
    return pooled(summarise(values.rename("value").reset_index(), "value", ["cohort"]))
