"""Abu Zohair's (2019) protocol for a few dozen students, as published and with its leaks closed.

Both ways impute the mode, scale to [0, 1], take the dendrogram's key indicators, and try every candidate: a model, an
encoding and a setting. The paper prepares and chooses on all the students, and reports the winner's leave-one-out
score. The sound way repeats all of that without the student who is being predicted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from smallcohort.data.encoding import TableEncoder
from smallcohort.evaluation.metrics import class_metrics
from smallcohort.evaluation.splits import Split, folds, leave_one_out, student_codes
from smallcohort.models.dendrogram import key_indicators
from smallcohort.models.tiny import LEARNERS, Learner, predict_all

CANDIDATES = pd.DataFrame(
    {"model": learner.model, "encoding": learner.encoding, "setting": setting}
    for learner in LEARNERS
    for setting in learner.settings
)
WINNER = "Best of all five"
# The candidates among which each reported model chooses.
FAMILIES = {model: np.flatnonzero(CANDIDATES["model"] == model) for model in CANDIDATES["model"].unique()}
FAMILIES[WINNER] = np.arange(len(CANDIDATES))
MOST_NOMINAL_VALUES = 6
INNER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Sample:
    """Features as numbers with NaN for blanks, which of them were text, and each row's grade band and student."""

    X: np.ndarray
    text: np.ndarray
    y: np.ndarray
    students: np.ndarray

    @classmethod
    def of(cls, features: pd.DataFrame, bands: Any, students: Any = None) -> Self:
        """Text is numbered alphabetically: a code book like the paper's, which holds nothing about grades."""
        encoder = TableEncoder("ordinal", impute=None)
        X = encoder.fit_transform(features)
        text = np.array([levels is not None for levels in encoder.levels_])
        return cls(X, text, np.asarray(bands), np.arange(len(X)) if students is None else student_codes(students))

    @property
    def n_students(self) -> int:
        return len(np.unique(self.students))

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.X[rows], self.text, self.y[rows], self.students[rows])


def impute_and_scale(X: np.ndarray, train: np.ndarray) -> np.ndarray:
    """All rows, with the training rows' mode for blanks and the training rows' range as [0, 1]."""
    X = X.copy()
    for column in np.flatnonzero(np.isnan(X).any(axis=0)):
        known = X[train, column]
        values, counts = np.unique(known[~np.isnan(known)], return_counts=True)
        X[np.isnan(X[:, column]), column] = values[counts.argmax()] if len(values) else 0
    span = np.ptp(X[train], axis=0)
    return (X - X[train].min(axis=0)) / np.where(span > 0, span, 1)


def encode(sample: Sample, train: np.ndarray, indicators: int | None) -> dict[str, np.ndarray]:
    """Both encodings of all rows' key indicators (all features for None), learned from the rows `train`.

    The nominal one has a dummy for each value. Numbers with many values are first cut at their quartiles.
    """
    scaled = impute_and_scale(sample.X, train)
    kept = key_indicators(scaled[train], sample.y[train], indicators or scaled.shape[1])
    dummies = [np.empty((len(scaled), 0))]
    for column in kept:
        values = scaled[:, column]
        if not sample.text[column] and len(np.unique(values[train])) > MOST_NOMINAL_VALUES:
            values = np.digitize(values, np.sort(values[train])[np.arange(1, 4) * len(train) // 4])
        dummies.append(values[:, None] == np.unique(values[train]))
    return {"numeric": scaled[:, kept], "nominal": np.hstack(dummies)}


def fit_and_predict(
    sample: Sample, split: Split, indicators: int | None, learners: Sequence[Learner] = LEARNERS
) -> np.ndarray:
    """Every candidate's predictions for the test rows, with everything learned from the training rows."""
    return predict_all(learners, encode(sample, split.train, indicators), sample.y, split.train, split.test)


def paper_predictions(sample: Sample, indicators: int, k: int | None = None) -> np.ndarray:
    """(candidates, rows), leaving out one student at a time (or one of `k` folds) after preparing on all of them."""
    encoded = encode(sample, np.arange(len(sample.y)), indicators)
    splits = _splits(sample, k)
    return _in_row_order([predict_all(LEARNERS, encoded, sample.y, each.train, each.test) for each in splits], splits)


def unleaked_predictions(
    sample: Sample, indicators: int, k: int | None = None, learners: Sequence[Learner] = LEARNERS
) -> np.ndarray:
    """As `paper_predictions`, but preparing anew on the training rows of each split."""
    splits = _splits(sample, k)
    return _in_row_order([fit_and_predict(sample, split, indicators, learners) for split in splits], splits)


def nested_predictions(sample: Sample, indicators: int) -> np.ndarray:
    """(families, rows): for each student, the candidate is also chosen without that student, on inner folds."""
    splits, parts = _splits(sample, None), []
    for split in splits:
        others = sample.take(split.train)
        chosen = winners(unleaked_predictions(others, indicators, INNER_FOLDS), others.y)
        parts.append(fit_and_predict(sample, split, indicators)[chosen])
    return _in_row_order(parts, splits)


def paper_scores(sample: Sample, indicators: int) -> pd.DataFrame:
    """The paper's way: one row for each model and encoding, at its most accurate setting."""
    scores = CANDIDATES.join(
        pd.DataFrame(paper_metrics(sample.y, row) for row in paper_predictions(sample, indicators))
    )
    return scores.loc[scores.groupby(["model", "encoding"], sort=False)["accuracy"].idxmax()]


def sound_scores(sample: Sample, indicators: int) -> pd.DataFrame:
    """The sound way: one row for each model, and one for the choice among them all."""
    predictions = zip(FAMILIES, nested_predictions(sample, indicators), strict=True)
    return pd.DataFrame({"model": model, **paper_metrics(sample.y, predicted)} for model, predicted in predictions)


def winners(predictions: np.ndarray, y: np.ndarray) -> list[int]:
    """The most accurate candidate of each family. The first wins a tie."""
    accuracy = (predictions == y).mean(axis=1)
    return [members[accuracy[members].argmax()] for members in FAMILIES.values()]


def paper_metrics(y: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Accuracy, kappa, the no-information rate, the exact one-sided p, and the top band's balanced accuracy."""
    rate, top = np.bincount(y).max() / len(y), y == y.max()
    called_top = predicted == y.max()
    return class_metrics(y, predicted) | {
        "no_information": rate,
        "p": float(bdtrc((y == predicted).sum() - 1, len(y), rate)),
        "top_balanced": np.nan if top.all() else (called_top[top].mean() + (~called_top[~top]).mean()) / 2,
    }


def _splits(sample: Sample, k: int | None) -> list[Split]:
    if k is None:
        return leave_one_out(sample.students)
    return folds(sample.y, k, groups=sample.students, stratify=False)  # a tiny band cannot be spread over folds


def _in_row_order(parts: list[np.ndarray], splits: list[Split]) -> np.ndarray:
    return np.hstack(parts)[:, np.argsort(np.concatenate([split.test for split in splits]))]
