"""The one evaluation loop: problems and models in, a tidy table of scores out."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from smallcohort.compute.parallel import compute
from smallcohort.errors import InputError, Unsuitable
from smallcohort.evaluation.metrics import auc_within, class_metrics, number_metrics, risk_metrics
from smallcohort.evaluation.search import Data, Fit, Kind, attempt, fit_setting, search, stripped
from smallcohort.evaluation.splits import Split
from smallcohort.models.model import Model
from smallcohort.models.own import OwnModel
from smallcohort.reprs import Short


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """A table, a target and the splits that every model shares. `labels` become columns of the results."""

    labels: dict[str, Any]
    X: pd.DataFrame
    y: Any
    splits: Sequence[Split]
    kind: Kind = "risk"
    grade: Any = None
    pass_mark: float | None = None
    first_split: int = 0  # the number of the first split, where one study's splits are spread over several problems
    earlier_grades: Sequence[str] = ()  # oldest first, for the models that are told them
    within: np.ndarray | None = None  # each row's school or course, from 0: `auc` pairs students of the same one

    def __repr__(self) -> str:
        labels = [str(label) for label in self.labels.values()]
        name = ", ".join(labels[:1] + [label for label in labels[1:] if label not in labels[0]])
        sizes = f"{len(self.X):,} rows, {self.X.shape[1]} columns, {len(self.splits)} splits"
        return f"{type(self).__name__}({name!r}, {sizes})"

    def first(self, splits: int = 1) -> Self:
        """The problem on its first few splits."""
        return replace(self, splits=self.splits[:splits])

    def without(self, columns: Iterable[str], **labels: Any) -> Self:
        """The problem on the same splits, without those of `columns` that it has, and with more labels."""
        X = self.X.drop(columns=list(columns), errors="ignore")
        if X.columns.empty:
            raise Unsuitable(f"{self.labels.get('cohort')} has no features besides those that this study removes.")
        return replace(self, X=X, labels=self.labels | labels)

    def auc(self, rows: np.ndarray, risk: np.ndarray) -> float:
        """The AUC of these rows' risks, over the pairs that share a unit if the problem has units."""
        units = np.zeros(len(rows), int) if self.within is None else self.within[rows]
        return auc_within(self.data.y[rows], risk, units)

    @cached_property
    def data(self) -> Data:
        y = np.asarray(self.y, dtype={"risk": int, "number": float}.get(self.kind))
        grade = None if self.grade is None else np.asarray(self.grade, dtype=float)
        return Data(self.X, y, self.kind, grade, self.pass_mark)


@dataclass(frozen=True, eq=False, repr=False)
class Trial(Short):
    """One model on one split of one problem."""

    problem: Problem
    number: int
    model: Model
    fit: Fit

    @property
    def split(self) -> Split:
        return self.problem.splits[self.number]

    @property
    def labels(self) -> dict[str, Any]:
        return {**self.problem.labels, "model": self.model.name, "split": self.problem.first_split + self.number}

    @property
    def prepared_model(self) -> Model:
        """The model with the encoder that it was given, if it came without one and needed it."""
        return self.model if self.fit.prepare is None else replace(self.model, prepare=self.fit.prepare)

    @property
    def actual(self) -> np.ndarray:
        return self.problem.data.y[self.split.test]

    @property
    def predicted(self) -> np.ndarray:
        if self.problem.kind == "number":
            return self.fit.response
        classes = np.array([0, 1]) if self.problem.kind == "risk" else np.unique(self.problem.data.y)
        return classes[self.fit.response.argmax(axis=1)]

    @property
    def metrics(self) -> dict[str, float]:
        if self.problem.kind != "risk":
            return (number_metrics if self.problem.kind == "number" else class_metrics)(self.actual, self.predicted)
        found = risk_metrics(self.actual, self.fit.response)
        if self.problem.within is None:
            return found
        return found | {"auc": self.problem.auc(self.split.test, self.fit.response[:, 1]), "auc_across": found["auc"]}


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The trials of one run of the loop, as tables. `first + second` joins two runs, and changes neither."""

    trials: tuple[Trial, ...]
    failures: tuple[tuple[str, str, str], ...] = ()  # a model of a researcher's own, a problem that lacks it, and why

    def __add__(self, other: "Evaluation") -> "Evaluation":
        known = {tuple(trial.labels.items()) for trial in self.trials}
        if repeated := [trial.model.name for trial in other.trials if tuple(trial.labels.items()) in known]:
            raise InputError(f"Both runs have scores for {repeated[0]!r} on the same split. Give one another name.")
        return Evaluation(self.trials + other.trials, self.failures + other.failures)

    def __repr__(self) -> str:
        models = {trial.model.name for trial in self.trials}
        return f"Evaluation({len(self.trials):,} trials of {len(models)} models; see .scores and .predictions)"

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row for each trial: labels, model, split, test metrics, row counts, and how its fit went."""
        return pd.DataFrame(
            trial.labels
            | trial.metrics
            | {"n_train": len(trial.split.train), "n_test": len(trial.split.test)}
            | {"setting": json.dumps(trial.fit.setting, default=str), "converged": trial.fit.converged}
            for trial in self.trials
        )

    @cached_property
    def timings(self) -> pd.DataFrame:
        """CPU seconds of each trial when it was computed: for fitting the chosen setting, and for the whole search."""
        return pd.DataFrame(
            trial.labels | {"fit_seconds": trial.fit.fit_seconds, "search_seconds": trial.fit.search_seconds}
            for trial in self.trials
        )

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row for each test row of each trial: `row`, `actual`, `predicted` and, for the kind "risk", `score`."""
        tables = []
        for trial in self.trials:
            score = {"score": trial.fit.response[:, 1]} if trial.problem.kind == "risk" else {}
            tables.append({"row": trial.split.test, "actual": trial.actual, "predicted": trial.predicted, **score})
        return self._labelled(tables)

    def inspect(
        self, function: Callable[..., pd.DataFrame], *arguments: Any, label: str = "Inspecting"
    ) -> pd.DataFrame:
        """Stack the tables of `function(fitted pipeline, data, split, *arguments)` over the trials.

        Each model is fitted again with the setting that it chose; nothing is tuned. `data` has `.X` and `.y`.
        """
        tasks = [
            (function, arguments, stripped(trial.prepared_model), trial.problem.data, trial.split, trial.fit.setting)
            for trial in self.trials
        ]
        return self._labelled([dict(table.items()) for table in compute(_inspect, tasks, label)])

    def _labelled(self, tables: list[dict[str, Any]]) -> pd.DataFrame:
        """Stack one table for each trial behind that trial's labels. Columns that a table lacks are blank."""
        lengths = [len(next(iter(table.values()))) for table in tables]
        labels = pd.DataFrame(trial.labels for trial in self.trials)
        stacked = labels.loc[labels.index.repeat(lengths)].reset_index(drop=True)
        for name in dict.fromkeys(name for table in tables for name in table):
            parts = [table.get(name, np.full(length, np.nan)) for table, length in zip(tables, lengths, strict=True)]
            stacked[name] = np.concatenate(parts)
        return stacked


def evaluate(
    problems: Problem | Iterable[Problem],
    models: Iterable[Model] | Callable[[Problem], Iterable[Model]],
    label: str = "Evaluating",
) -> Evaluation:
    """Tune and test every model on every split. `models` may be a function that gives them for each problem."""
    fixed = None if callable(models) else list(models)
    plan = []
    for problem in [problems] if isinstance(problems, Problem) else problems:
        named = [
            (model, stripped(model)) for model in named_models(models(problem) if callable(models) else fixed or [])
        ]
        plan += [(problem, number, *pair) for number in range(len(problem.splits)) for pair in named]
    fits: dict[int, Any] = {}
    for function, is_own in (search, False), (attempt, True):
        tasks = {
            place: (bare, problem.data, problem.splits[number])
            for place, (problem, number, _, bare) in enumerate(plan)
            if isinstance(bare, OwnModel) == is_own
        }
        fits |= dict(zip(tasks, compute(function, tasks.values(), label), strict=True)) if tasks else {}
    trials = [Trial(*entry[:3], fits[place]) for place, entry in enumerate(plan)]
    failed = {(each.model.name, each.problem): str(each.fit) for each in trials if isinstance(each.fit, str)}
    return Evaluation(
        tuple(each for each in trials if (each.model.name, each.problem) not in failed),
        tuple((name, str(problem.labels.get("cohort", "")), why) for (name, problem), why in failed.items()),
    )


def named_models(models: Iterable[Any]) -> list[Model]:
    """A bare estimator is named after its class. Scores are told apart by name, so no two may share one."""
    named = [model if isinstance(model, Model) else Model(type(model).__name__, model) for model in models]
    for name, count in Counter(model.name for model in named).items():
        if count > 1:
            raise InputError(f"{count} models are named {name!r}. Give each its own name.")
    return named


def _inspect(
    function: Callable[..., pd.DataFrame],
    arguments: tuple[Any, ...],
    model: Model,
    data: Data,
    split: Split,
    setting: dict[str, Any],
) -> pd.DataFrame:
    pipeline, _ = fit_setting(model, data, split, setting)
    return function(pipeline, data, split, *arguments)
