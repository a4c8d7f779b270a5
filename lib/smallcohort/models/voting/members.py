"""The regressors and weights of Ahmed et al. (2025), and a robust regressor that it lacks.

Notebooks 04 and 11 and `WeightedVotingRegressor` all take their members from here.
"""

import warnings
from typing import Any, Literal, Self

from numpy.typing import ArrayLike
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import AdaBoostRegressor, BaggingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import HuberRegressor, LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from smallcohort.data.encoding import TableEncoder
from smallcohort.models.boosting import CatBoostRegressor, XGBoostRegressor
from smallcohort.models.forest import ForestRegressor

# The paper's vote, with all features and with those that it selects.
WEIGHTS_WITH_ALL = {"Linear regression": 7, "Ridge": 7, "CatBoost": 1, "XGBoost": 1, "SVR": 1}
WEIGHTS_WITH_SELECTED = {"Linear regression": 7, "Ridge": 7, "CatBoost": 1, "XGBoost": 1, "Random forest": 1}


class QuietHuber(HuberRegressor):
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
        "Huber": on_standard_outcome(QuietHuber(max_iter=1000)),
        "kNN": KNeighborsRegressor(),
        "SVR": on_standard_outcome(SVR()),
        "Random forest": ForestRegressor(random_state=random_state),
        "Bagging": BaggingRegressor(random_state=random_state),
        "AdaBoost": AdaBoostRegressor(random_state=random_state),
        "XGBoost": XGBoostRegressor(
            n_estimators=100, max_depth=3, learning_rate=0.1, subsample=0.8, random_state=random_state
        ),
    }
    members = {name: encoded(estimator, categories) for name, estimator in on_numbers.items()}
    return members | {"CatBoost": CatBoostRegressor(random_state=random_state)}


def encoded(estimator: Any, categories: Literal["onehot", "ordinal"] = "ordinal") -> Pipeline:
    """The estimator behind the paper's preparation: text as numbers, the mode or mean for blanks, standard scaling."""
    return make_pipeline(TableEncoder(categories=categories, scale="standard", impute="mean"), estimator)


def on_standard_outcome(estimator: Any) -> TransformedTargetRegressor:
    """For an estimator with settings in the outcome's units, which would otherwise depend on the marking scale."""
    return TransformedTargetRegressor(estimator, transformer=StandardScaler(), check_inverse=False)
