"""Training accuracy beside test accuracy, for learning curves and for the gap between the two."""

import json
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning

from smallcohort.evaluation.loop import Problem, evaluate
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


class Accuracies(NamedTuple):
    """Each fit's `train` and `test` accuracy, and its predictions for the test rows."""

    scores: pd.DataFrame
    predictions: pd.DataFrame


def train_and_test(
    problems: Iterable[Problem], models: Iterable[Model] | Callable[[Problem], Iterable[Model]]
) -> Accuracies:
    """The evaluation loop, in which one fit predicts both its training rows and its test rows."""
    widened = []
    for problem in problems:
        splits = [replace(each, test=np.concatenate([each.train, each.test])) for each in problem.splits]
        widened.append(replace(problem, splits=splits))
    run = evaluate(widened, models)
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
    return Accuracies(pd.DataFrame(scores), run.predictions[np.concatenate(is_test)])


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
