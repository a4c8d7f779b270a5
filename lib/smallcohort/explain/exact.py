"""Which fitted estimators have exact Shapley values in closed form, and how to read them."""

from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, svm, tree

from smallcohort.explain import closed_forms, tree_readers
from smallcohort.explain.game import Game
from smallcohort.explain.trees import tree_values
from smallcohort.models.boosting import CatBoostRegressor, XGBoostRegressor
from smallcohort.models.forest import ForestClassifier, ForestRegressor

LINEAR = (linear_model.LinearRegression, linear_model.Ridge, linear_model.ElasticNet, linear_model.HuberRegressor)
TREES = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
)


def exact_values(model: Any, game: Game) -> np.ndarray | None:
    """Values, (rows, players), of an estimator of numbers; None where it has no closed form."""
    if isinstance(model, LINEAR):
        return closed_forms.linear(model.coef_, game)
    if isinstance(model, (svm.SVC, svm.SVR)) and not hasattr(model, "predict_proba"):
        return _kernel_values(model, game)
    if isinstance(model, (ForestClassifier, ForestRegressor)):
        return tree_values(*tree_readers.read_forest(model, game))
    if isinstance(model, TREES) or (isinstance(model, ensemble.BaggingRegressor) and model.estimator is None):
        return tree_values(*tree_readers.read_scikit_learn(model, game))
    return None


def booster_values(model: XGBoostRegressor | CatBoostRegressor, game: Game) -> np.ndarray | None:
    """The same for a boosted regressor, whose game is played on the columns of its own encoder."""
    if model.booster_ is None:
        return np.zeros((len(game.rows), game.players))
    if isinstance(model, XGBoostRegressor):
        return tree_values(*tree_readers.read_xgboost(model.booster_, game))
    leaves = model.leaves(np.vstack([game.rows, game.background]))
    read = tree_readers.read_catboost(model.booster_, leaves, game)
    return None if read is None else tree_values(*read)


def _kernel_values(model: svm.SVC | svm.SVR, game: Game) -> np.ndarray | None:
    # scikit-learn keeps the number that gamma="scale" stands for only in `_gamma`.
    support, weights, gamma = model.support_vectors_, model.dual_coef_[0], model._gamma
    if model.kernel == "linear":
        return closed_forms.linear(weights @ support, game)
    if model.kernel == "poly" and model.degree == 2:
        return closed_forms.quadratic_kernel(support, weights, gamma, model.coef0, game)
    if model.kernel == "rbf":
        return closed_forms.radial_kernel(support, weights, gamma, game)
    return None
