"""The paper's choice of features by their correlation with the outcome."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin, clone

from smallcohort.data.encoding import TableEncoder
from smallcohort.evaluation.loop import Problem


def correlations(X: pd.DataFrame, y: ArrayLike) -> np.ndarray:
    """Pearson's r between all label-encoded columns and, last, the outcome. A constant column gets 0."""
    encoded = TableEncoder(categories="ordinal", scale=None, impute="mean").fit_transform(X)
    return pd.DataFrame(np.column_stack([encoded, y])).corr().fillna(0).to_numpy()


class CorrelationSelector(TransformerMixin, BaseEstimator):
    """Keeps the columns whose correlation with the outcome is at least `threshold` in size, or else the strongest.

    The paper names no threshold. It keeps r = 0.37 and nothing weaker on either data set.
    """

    def __init__(self, threshold: float = 0.3) -> None:
        self.threshold = threshold

    def fit(self, X: pd.DataFrame, y: ArrayLike) -> Self:
        """Find `support_`, which is true for each column kept."""
        strength = np.abs(correlations(X, y)[-1, :-1])
        self.support_ = strength >= min(self.threshold, strength.max())
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """The kept columns, unchanged."""
        return X.loc[:, self.support_]


def strongest_correlations(problem: Problem, outcome: str, most: int = 20) -> pd.DataFrame:
    """Pearson's `r` for each `row` and `column` among the outcome and the features that go with it most."""
    names = [*problem.X, outcome]
    r = pd.DataFrame(correlations(problem.X, problem.y), names, names)
    order = r.iloc[-1].abs().nlargest(most).index
    return r.loc[order, order].stack().rename_axis(["row", "column"]).reset_index(name="r")


def choice_by_split(problem: Problem, selector: CorrelationSelector) -> dict[str, str]:
    """What the selector keeps of all rows, and how many splits' training rows give the same."""

    def kept(rows: np.ndarray) -> list[str]:
        return list(clone(selector).fit_transform(problem.X.iloc[rows], problem.data.y[rows]))

    overall, by_split = kept(np.arange(len(problem.X))), [kept(split.train) for split in problem.splits]
    r = pd.Series(correlations(problem.X, problem.y)[-1, :-1], problem.X.columns)
    *most, last = (f"{name} ({r[name]:.2f})" for name in overall)
    return {
        "cohort": problem.labels["cohort"],
        "selected on all rows (r)": f"{', '.join(most)} and {last}" if most else last,
        "splits that agree": f"{by_split.count(overall)} of {len(by_split)}",
    }
