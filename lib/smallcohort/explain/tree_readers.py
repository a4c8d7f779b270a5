"""Each library's fitted trees as `Trees`. An intercept is left out: it moves only the base value."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from smallcohort.explain.game import Game
from smallcohort.explain.trees import Trees


def read_forest(forest: Any, game: Game) -> tuple[Trees, Game]:
    """The trees of `models.forest`. The last output is the number, or the second class's share."""
    nodes = forest.trees_
    blank_left = np.zeros(len(nodes.left), bool)
    parts = (nodes.left, nodes.right, nodes.feature, nodes.threshold, blank_left, nodes.value[:, -1] / len(nodes))
    return _numbered(np.diff(nodes.starts), *parts), game


def read_scikit_learn(model: Any, game: Game) -> tuple[Trees, Game]:
    """A decision tree, or the mean of a forest's or a bag's trees."""
    members = getattr(model, "estimators_", [model])
    subsets = getattr(model, "estimators_features_", [np.arange(len(game.owners))] * len(members))
    parts = []
    for member, subset in zip(members, subsets, strict=True):
        tree = member.tree_
        column, value = subset[tree.feature.clip(0)], tree.value[:, 0, -1] / len(members)
        parts.append((tree.children_left, tree.children_right, column, tree.threshold, tree.missing_go_to_left, value))
    return _joined(parts), _single_precision(game)


def read_xgboost(booster: Any, game: Game) -> tuple[Trees, Game]:
    """An `xgboost.XGBRegressor`, which goes left strictly below a threshold and stores a leaf's value in its place."""
    learner = json.loads(booster.get_booster().save_raw("json"))["learner"]
    parts = []
    for tree in learner["gradient_booster"]["model"]["trees"]:
        number = np.array(tree["split_conditions"], dtype=np.float32)
        threshold = np.nextafter(number, np.float32(-np.inf))
        left, right = tree["left_children"], tree["right_children"]
        parts.append((left, right, tree["split_indices"], threshold, tree["default_left"], number))
    return _joined(parts), _single_precision(game)


def read_catboost(booster: Any, leaves: np.ndarray, game: Game) -> tuple[Trees, Game] | None:
    """A `catboost.CatBoostRegressor`, given the leaf that each row, then each background row, reaches in each tree.

    Every level of its trees asks one question, and a leaf's number spells the answers, so the game is played on those
    answers. None if a question is about a target statistic, which can mix several columns.
    """
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        booster.save_model(str(path), format="json")
        model = json.loads(path.read_text())
    kinds = {"FloatFeature": ("float_features", "float"), "OneHotFeature": ("categorical_features", "cat")}
    parts, answers = [], []
    columns: list[int] = []
    for number, tree in enumerate(model["oblivious_trees"]):
        splits = tree["splits"] or []
        if any(split["split_type"] not in kinds for split in splits):
            return None
        values = model["scale_and_bias"][0] * np.array(tree["leaf_values"])
        parts.append(_symmetric_tree(len(splits), len(columns), values))
        for bit, split in enumerate(splits):
            listing, prefix = kinds[split["split_type"]]
            columns.append(model["features_info"][listing][split[f"{prefix}_feature_index"]]["flat_feature_index"])
            answers.append(leaves[:, number] >> bit & 1)
    rows, background = np.split(np.reshape(answers, (-1, len(leaves))).T, [len(game.rows)])
    return _joined(parts), Game(rows, background, game.owners[columns], game.players)


def _symmetric_tree(depth: int, first_column: int, leaf_values: np.ndarray) -> tuple[np.ndarray, ...]:
    """A full tree in heap order, whose root asks for the highest bit of the leaf's number."""
    node = np.arange(2 ** (depth + 1) - 1)
    level = np.log2(node + 1).astype(int)
    left = np.where(level < depth, 2 * node + 1, -1)
    value = np.concatenate([np.zeros(2**depth - 1), leaf_values])
    return left, left + 1, first_column + depth - 1 - level, np.full(len(node), 0.5), np.zeros(len(node)), value


def _joined(trees: Sequence[tuple[Any, ...]]) -> Trees:
    sizes = np.array([len(tree[0]) for tree in trees])
    return _numbered(sizes, *(np.concatenate(part) for part in zip(*trees, strict=True)))


def _numbered(sizes: np.ndarray, left: np.ndarray, right: np.ndarray, *rest: np.ndarray) -> Trees:
    """Number children from the first tree's root, where they counted from their own."""
    roots = np.cumsum(sizes) - sizes
    shift = np.repeat(roots, sizes)
    return Trees(roots, np.where(left < 0, -1, left + shift), right + shift, *rest)


def _single_precision(game: Game) -> Game:
    return replace(game, rows=game.rows.astype(np.float32), background=game.background.astype(np.float32))
