"""The baseline that a teacher has without any model: sort the students by the best single column."""

import numpy as np
import pandas as pd

from smallcohort.evaluation.metrics import auc

SAMPLE_ROWS = 20_000
PRIOR_STUDENTS = 5  # a category's rate is pulled towards the overall rate, as if by this many students


def best_column(
    features: pd.DataFrame, at_risk: np.ndarray, train: np.ndarray, test: np.ndarray
) -> tuple[str, np.ndarray]:
    """The column with the highest AUC in the training rows, and each test row's place, from 0 to 1, in its order."""
    if len(train) > SAMPLE_ROWS:
        train = np.random.default_rng(0).choice(train, SAMPLE_ROWS, replace=False)
    known = at_risk[train]
    strength = {name: _strength(column.iloc[train], known) for name, column in features.items()}
    name = max(strength, key=strength.__getitem__)
    fitted = features[name].iloc[train]
    order = np.sort(_score(fitted, known, fitted))
    new = _score(fitted, known, features[name].iloc[test])
    return str(name), (np.searchsorted(order, new, "left") + np.searchsorted(order, new, "right")) / (2 * len(order))


def _strength(column: pd.Series, at_risk: np.ndarray) -> float:
    if column.dtype.kind == "f" or len(column.cat.categories) <= 2:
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
        typical = np.nan_to_num(column.median())
        direction = 1 if auc(at_risk, column.fillna(typical).to_numpy()) >= 0.5 else -1
        return direction * new.fillna(typical).to_numpy()
    codes, levels = column.cat.codes.to_numpy().astype(int) + 1, len(column.cat.categories) + 1
    cases = np.bincount(codes, at_risk, levels) + PRIOR_STUDENTS * at_risk.mean()
    rates = cases / (np.bincount(codes, minlength=levels) + PRIOR_STUDENTS)
    return rates[new.cat.codes.to_numpy().astype(int) + 1]
