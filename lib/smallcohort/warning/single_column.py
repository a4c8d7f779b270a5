"""The baseline that a teacher has without any model: sort the students by the best single column."""

import numpy as np
import pandas as pd

from smallcohort.evaluation.metrics import auc

SAMPLE_ROWS = 20_000
LEAST_BLANKS = 5  # fewer cannot show where they belong, and go in the middle
PRIOR_STUDENTS = 5  # a category's rate is pulled towards the overall rate, as if by this many students


def best_column(
    features: pd.DataFrame, at_risk: np.ndarray, train: np.ndarray, test: np.ndarray
) -> tuple[str, np.ndarray]:
    """The column with the highest AUC in the training rows, and each test row's place, from 0 to 1, in its order."""
    if len(train) > SAMPLE_ROWS:
        train = np.random.default_rng(0).choice(train, SAMPLE_ROWS, replace=False)
    known = at_risk[train]
    rows, numeric = features.iloc[train], features.select_dtypes("float").columns
    strength = {name: _strength(rows[name], known) for name in features.columns.drop(numeric)}
    strength |= dict(zip(numeric, _placings(rows[numeric].to_numpy(), known)[0], strict=True))
    name = max(features.columns, key=strength.__getitem__)
    fitted = features[name].iloc[train]
    order = np.sort(_score(fitted, known, fitted))
    new = _score(fitted, known, features[name].iloc[test])
    return str(name), (np.searchsorted(order, new, "left") + np.searchsorted(order, new, "right")) / (2 * len(order))


def _placings(numbers: np.ndarray, at_risk: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's AUC, its direction, and the value that its blanks stand for.

    A teacher puts students with no mark where such students belong: first, last, or somewhere between.
    """
    blank, ordered = np.isnan(numbers), np.sort(numbers, axis=0)
    known, gappy = (~blank).sum(axis=0), np.flatnonzero(blank.sum(axis=0) >= LEAST_BLANKS)
    places = (np.array([0.5, 0.25, 0.75, 0, 1])[:, None] * np.maximum(known - 1, 0)).astype(int)
    fills = np.nan_to_num(np.take_along_axis(ordered, places, axis=0)) + np.array([0, 0, 0, -1, 1])[:, None]
    areas = np.tile(auc(at_risk, np.where(blank, fills[0], numbers).T), (len(fills), 1))
    for choice in range(1, len(fills)) if len(gappy) else ():
        areas[choice, gappy] = auc(at_risk, np.where(blank, fills[choice], numbers)[:, gappy].T)
    best = np.abs(areas - 0.5).argmax(axis=0), np.arange(numbers.shape[1])
    return 0.5 + np.abs(areas[best] - 0.5), np.where(areas[best] >= 0.5, 1, -1), fills[best]


def _strength(column: pd.Series, at_risk: np.ndarray) -> float:
    if len(column.array.categories) <= 2:
        return float(auc(at_risk, _score(column, at_risk, column)))
    # Many categories fit any rows well, so learn their rates on one half and judge them on the other.
    even, odd = slice(0, None, 2), slice(1, None, 2)
    halves = [
        auc(at_risk[judge], _score(column.iloc[learn], at_risk[learn], column.iloc[judge]))
        for learn, judge in ((even, odd), (odd, even))
    ]
    return float(np.nan_to_num(np.mean(halves)))


def _score(column: pd.Series, at_risk: np.ndarray, new: pd.Series) -> np.ndarray:
    """Values of `new` turned so that higher means more at risk, as learned from `column`."""
    if column.dtype.kind == "f":
        _, direction, fill = _placings(column.to_numpy()[:, None], at_risk)
        return direction[0] * new.fillna(fill[0]).to_numpy()
    codes, levels = column.array.codes.astype(int) + 1, len(column.array.categories) + 1
    cases = np.bincount(codes, at_risk, levels) + PRIOR_STUDENTS * at_risk.mean()
    rates = cases / (np.bincount(codes, minlength=levels) + PRIOR_STUDENTS)
    return rates[new.array.codes.astype(int) + 1]
