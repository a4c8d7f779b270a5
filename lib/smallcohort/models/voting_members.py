"""The regressors, votes and feature selection of Ahmed et al. (2025), and a robust regressor that it lacks."""

import warnings
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import AdaBoostRegressor, BaggingRegressor, VotingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import HuberRegressor, LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from smallcohort.data.encoding import TableEncoder
from smallcohort.models.boosting import CatBoostRegressor, XGBoostRegressor
from smallcohort.models.forest import ForestRegressor

SELECTED, ALL = "Selected features", "All features"
PAPER_WEIGHTS = {
    SELECTED: {"Linear regression": 7, "Ridge": 7, "CatBoost": 1, "XGBoost": 1, "Random forest": 1},
    ALL: {"Linear regression": 7, "Ridge": 7, "CatBoost": 1, "XGBoost": 1, "SVR": 1},
}


class _QuietHuber(HuberRegressor):
    """With more columns than rows the fit is perfect, and the search for a noise scale of zero uses up `max_iter`."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return super().fit(X, y, sample_weight)


def regressors(categories: Literal["onehot", "ordinal"], random_state: int | None = 0) -> dict[str, Any]:
    """The paper's nine regressors and a robust linear one, each ready for a table of text, numbers and blanks.

    The paper label-encodes text, which is `categories="ordinal"`, and gives settings only for XGBoost.
    """
    on_numbers = {
        "Linear regression": LinearRegression(),
        "Ridge": Ridge(),
        "Huber": _on_standard_outcome(_QuietHuber(max_iter=1000)),
        "kNN": KNeighborsRegressor(),
        "SVR": _on_standard_outcome(SVR()),
        "Random forest": ForestRegressor(random_state=random_state),
        "Bagging": BaggingRegressor(random_state=random_state),
        "AdaBoost": AdaBoostRegressor(random_state=random_state),
        "XGBoost": XGBoostRegressor(
            n_estimators=100, max_depth=3, learning_rate=0.1, subsample=0.8, random_state=random_state
        ),
    }
    members = {
        name: make_pipeline(TableEncoder(categories=categories, scale="standard", impute="mean"), estimator)
        for name, estimator in on_numbers.items()
    }
    return members | {"CatBoost": CatBoostRegressor(random_state=random_state)}


def paper_vote(scenario: str) -> VotingRegressor:
    """The paper's vote for one of its two scenarios, to be fitted on that scenario's columns."""
    members, weights = regressors("ordinal"), PAPER_WEIGHTS[scenario]
    return VotingRegressor([(name, members[name]) for name in weights], weights=list(weights.values()))


def _on_standard_outcome(estimator: Any) -> TransformedTargetRegressor:
    """These two have settings in the outcome's units, so without this they would depend on the marking scale."""
    return TransformedTargetRegressor(estimator, transformer=StandardScaler(), check_inverse=False)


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
