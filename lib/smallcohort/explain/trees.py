"""Exact SHAP values of tree models, from `shap.TreeExplainer`. A text column's value is the sum of its dummies'."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import ensemble, tree

from smallcohort.explain.game import Game
from smallcohort.models.boosting import FEW_CATEGORIES, CatBoostRegressor, XGBoostRegressor
from smallcohort.models.forest import ForestClassifier, ForestRegressor
from smallcohort.shap_library import seeded_shap

MOST_NODES = 2**15 - 1  # in one tree: TreeExplainer numbers them in 16 bits, and does not check
_SCIKIT_LEARN = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
)


def tree_values(model: Any, game: Game) -> np.ndarray | None:
    """Values, (rows, players), of a tree, a forest or a bag of trees; None for any other estimator."""
    if isinstance(model, ForestClassifier | ForestRegressor):
        trees = _own_trees(model)
    elif isinstance(model, _SCIKIT_LEARN) or (isinstance(model, ensemble.BaggingRegressor) and model.estimator is None):
        trees, game = _scikit_learn_trees(model), _single_precision(game)
    else:
        return None
    if max(len(each["features"]) for each in trees) > MOST_NODES:
        return None
    # TreeExplainer rounds thresholds to 32 bits, which sends a value that lies on one astray. Their ranks are safe.
    cuts = np.unique(np.concatenate([each["thresholds"] for each in trees]))

    def ranks(values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))

    ranked = [each | {"thresholds": ranks(each["thresholds"])} for each in trees]
    return _explained({"trees": ranked}, replace(game, rows=ranks(game.rows), background=ranks(game.background)))


def booster_values(model: XGBoostRegressor | CatBoostRegressor, game: Game) -> np.ndarray | None:
    """The same for a boosted regressor, whose game is played on the columns of its own encoder."""
    if model.booster_ is None:
        return np.zeros((len(game.rows), game.players))
    if isinstance(model, XGBoostRegressor):
        return _explained(model.booster_, _single_precision(game))
    if any(len(levels or ()) >= FEW_CATEGORIES for levels in model.encoder_.levels_):
        return None  # CatBoost then splits on statistics that can mix several columns
    # Given a background, TreeExplainer misreads CatBoost's categories. CatBoost has the same algorithm built in.
    return game.by_player(model.shap_values(game.rows, game.background))


def _explained(model: Any, game: Game) -> np.ndarray:
    with seeded_shap() as shap:
        background = shap.maskers.Independent(game.background, max_samples=len(game.background))
        explainer = shap.TreeExplainer(model, background, feature_perturbation="interventional")
        return game.by_player(explainer.shap_values(game.rows, check_additivity=False))


def _single_precision(game: Game) -> Game:
    """The values as scikit-learn's and XGBoost's trees see them."""
    rows, background = (part.astype(np.float32).astype(float) for part in (game.rows, game.background))
    return replace(game, rows=rows, background=background)


def _own_trees(forest: ForestClassifier | ForestRegressor) -> list[dict[str, np.ndarray]]:
    nodes = forest.trees_
    parts = nodes.left, nodes.right, nodes.right, nodes.feature, nodes.threshold, nodes.value / len(nodes)
    return [_tree(*(part[nodes.nodes(number)] for part in parts)) for number in range(len(nodes))]


def _scikit_learn_trees(model: Any) -> list[dict[str, np.ndarray]]:
    """shap reads no bag of trees, and ignores where a tree sends blanks."""
    members = getattr(model, "estimators_", [model])
    subsets = getattr(model, "estimators_features_", [np.arange(model.n_features_in_)] * len(members))
    trees = []
    for nodes, subset in zip((member.tree_ for member in members), subsets, strict=True):
        left, right = nodes.children_left, nodes.children_right
        blank, feature = np.where(nodes.missing_go_to_left, left, right), subset[nodes.feature.clip(0)]
        trees.append(_tree(left, right, blank, feature, nodes.threshold, nodes.value[:, 0] / len(members)))
    return trees


def _tree(*parts: np.ndarray) -> dict[str, np.ndarray]:
    """One tree in shap's layout. Its output is the last column of the values: the number, or the second class."""
    *links, values = parts
    names = "children_left", "children_right", "children_default", "features", "thresholds"
    return dict(zip(names, links, strict=True)) | {"values": values[:, -1:], "node_sample_weight": np.ones(len(values))}
