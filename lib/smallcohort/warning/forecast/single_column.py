"""The baseline that a teacher has without any model: sort the students by the best single column."""

from typing import Any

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
    numbers = features.select_dtypes("float")
    strength = dict(zip(numbers, _placings(numbers.to_numpy()[train], known)[0], strict=True))
    texts = {name: features[name].array for name in features if name not in strength}
    strength |= {name: _strength(*_coded(column, train), known) for name, column in texts.items()}
    name = max(features.columns, key=strength.__getitem__)
    if name in texts:
        rates = _rates(*_coded(texts[name], train), known)
        order, new = (rates[_coded(texts[name], rows)[0]] for rows in (train, test))
    else:
        values = numbers[name].to_numpy()
        _, direction, fill = _placings(values[train, None], known)
        order, new = (direction[0] * np.where(np.isnan(values[rows]), fill[0], values[rows]) for rows in (train, test))
    order = np.sort(order)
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


def _coded(column: Any, rows: np.ndarray) -> tuple[np.ndarray, int]:
    """A categorical's codes in these rows, with 0 for a blank, and how many there can be."""
    return column.codes[rows].astype(int) + 1, len(column.categories) + 1


def _strength(codes: np.ndarray, levels: int, at_risk: np.ndarray) -> float:
    if levels <= 3:
        return float(auc(at_risk, _rates(codes, levels, at_risk)[codes]))
    # Many categories fit any rows well, so learn their rates on one half and judge them on the other.
    even, odd = slice(0, None, 2), slice(1, None, 2)
    halves = [
        auc(at_risk[judge], _rates(codes[learn], levels, at_risk[learn])[codes[judge]])
        for learn, judge in ((even, odd), (odd, even))
    ]
    return float(np.nan_to_num(np.mean(halves)))


def _rates(codes: np.ndarray, levels: int, at_risk: np.ndarray) -> np.ndarray:
    cases = np.bincount(codes, at_risk, levels) + PRIOR_STUDENTS * at_risk.mean()
    return cases / (np.bincount(codes, minlength=levels) + PRIOR_STUDENTS)
