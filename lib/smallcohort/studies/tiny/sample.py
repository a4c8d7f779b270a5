"""A few dozen students as arrays, and their preparation: the mode for blanks, [0, 1], key indicators, two encodings."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from smallcohort.data.encoding import TableEncoder
from smallcohort.data.students import student_codes
from smallcohort.reprs import Short
from smallcohort.studies.tiny.dendrogram import key_indicators

MOST_NOMINAL_VALUES = 6


@dataclass(frozen=True, eq=False, repr=False)
class Sample(Short):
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
        return cls(X, text, np.asarray(bands), student_codes(students, len(X)))

    @property
    def n_students(self) -> int:
        return len(np.unique(self.students))

    @property
    def room(self) -> int:
        """The most students that can be drawn while a third are left to test on."""
        return 2 * self.n_students // 3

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
