"""Abu Zohair's (2019) protocol for a few dozen students, as published and with its leaks closed.

Both ways impute the mode, scale to [0, 1], take the dendrogram's key indicators, and try every candidate: a model, an
encoding and a setting. The paper prepares and chooses on all the students, and reports the winner's leave-one-out
score. The sound way repeats all of that without the student who is being predicted.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc
from sklearn import config_context

from smallcohort.errors import InputError
from smallcohort.evaluation.loop import named_models
from smallcohort.evaluation.metrics import class_metrics
from smallcohort.evaluation.splits import Split, cross_predict, folds, leave_one_out
from smallcohort.reprs import Short
from smallcohort.studies.tiny.classifiers import Learner
from smallcohort.studies.tiny.sample import Sample, encode


@dataclass(frozen=True, eq=False, repr=False)
class Protocol(Short):
    """`learners` may also hold any `Model` or scikit-learn classifier. `indicators=None` keeps every feature."""

    learners: Sequence[Any]
    indicators: int | None
    inner_folds: int = 5

    def __post_init__(self) -> None:
        tried = [(learner.model, encoding) for learner, encoding in self._plan]
        if repeated := [name for name, encoding in tried if tried.count((name, encoding)) > 1]:
            raise InputError(f"Two models are named {repeated[0]!r}. Give each its own name.")

    @property
    def candidates(self) -> pd.DataFrame:
        """Each `model`, `encoding` and `setting`, in the order in which ties are won."""
        return pd.DataFrame(
            {"model": learner.model, "encoding": encoding, "setting": learner.written.format(setting)}
            for learner, encoding in self._plan
            for setting in learner.grid
        )

    @property
    def winner(self) -> str:
        """The name of the choice among all the models."""
        return list(self.families)[-1]

    @property
    def families(self) -> dict[str, np.ndarray]:
        """The candidates among which each reported model chooses."""
        models = np.array([learner.model for learner, _ in self._plan for _ in learner.grid])
        each = {str(name): np.flatnonzero(models == name) for name in dict.fromkeys(models)}
        return each | {f"Best of all {'five' if len(each) == 5 else len(each)}": np.arange(len(models))}

    def fit_and_predict(self, sample: Sample, split: Split) -> np.ndarray:
        """Every candidate's predictions for the test rows, with everything learned from the training rows."""
        return self._predict(encode(sample, split.train, self.indicators), sample.y, split)

    def paper_predictions(self, sample: Sample, k: int | None = None) -> np.ndarray:
        """(candidates, rows), leaving out one student at a time (or one of `k` folds) after preparing on all."""
        encoded = encode(sample, np.arange(len(sample.y)), self.indicators)
        return _out_of_fold(partial(self._predict, encoded, sample.y), sample, k)

    def unleaked_predictions(self, sample: Sample, k: int | None = None) -> np.ndarray:
        """As `paper_predictions`, but preparing anew on the training rows of each split."""
        return _out_of_fold(partial(self.fit_and_predict, sample), sample, k)

    def nested_predictions(self, sample: Sample) -> np.ndarray:
        """(families, rows): for each student, the candidate is also chosen without that student, on inner folds."""

        def choose_and_predict(split: Split) -> np.ndarray:
            others = sample.take(split.train)
            chosen = self.winners(self.unleaked_predictions(others, self.inner_folds), others.y)
            return self.fit_and_predict(sample, split)[chosen]

        return _out_of_fold(choose_and_predict, sample, None)

    def winners(self, predictions: np.ndarray, y: np.ndarray) -> list[int]:
        """The most accurate candidate of each family. The first wins a tie."""
        accuracy = (predictions == y).mean(axis=1)
        return [members[accuracy[members].argmax()] for members in self.families.values()]

    @cached_property
    def _plan(self) -> list[tuple[Learner, str]]:
        learners = [each if isinstance(each, Learner) else Learner.of(*named_models([each])) for each in self.learners]
        return [
            (each, encoding) for encoding in ("numeric", "nominal") for each in learners if encoding in each.encodings
        ]

    def _predict(self, encoded: dict[str, np.ndarray], y: np.ndarray, split: Split) -> np.ndarray:
        """Predicted classes, (candidates, test rows). The training rows may lack any class."""
        classes, codes = np.unique(y[split.train], return_inverse=True)
        if len(classes) in (1, len(codes)) or not encoded["numeric"].shape[1]:  # nothing to learn from
            count = sum(len(learner.grid) for learner, _ in self._plan)
            return np.full((count, len(split.test)), classes[np.bincount(codes).argmax()])
        with config_context(assume_finite=True, skip_parameter_validation=True):  # checks cost more than these fits
            answers = [
                learner.classify(encoded[encoding][split.train], codes, encoded[encoding][split.test], learner.grid)
                for learner, encoding in self._plan
            ]
        return classes[np.concatenate(answers)]


def paper_metrics(y: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Accuracy, kappa, the no-information rate, the exact one-sided p, and the top band's balanced accuracy."""
    rate, top = np.bincount(y).max() / len(y), y == y.max()
    called_top = predicted == y.max()
    return class_metrics(y, predicted) | {
        "no_information": rate,
        "p": float(bdtrc((y == predicted).sum() - 1, len(y), rate)),
        "top_balanced": np.nan if top.all() else (called_top[top].mean() + (~called_top[~top]).mean()) / 2,
    }


def _out_of_fold(predict: Callable[[Split], np.ndarray], sample: Sample, k: int | None) -> np.ndarray:
    """(candidates, rows), leaving out each student or each of `k` folds. A tiny band cannot be stratified."""
    splits = folds(sample.y, k, groups=sample.students, stratify=False) if k else leave_one_out(sample.students)
    return cross_predict(lambda split: predict(split).T, splits).T
