"""Interventional SHAP values (Lundberg and Lee 2017) of a fitted model, one for each column of the original table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from smallcohort.data.encoding import TableEncoder
from smallcohort.errors import InputError
from smallcohort.explain.black_box import black_box_values
from smallcohort.explain.closed_forms import closed_form_values
from smallcohort.explain.coding import CodedTable, check_tables, model_output
from smallcohort.explain.explanation import Explanation
from smallcohort.explain.game import Game
from smallcohort.explain.trees import booster_values, tree_values
from smallcohort.models.boosting import CatBoostRegressor, XGBoostRegressor
from smallcohort.models.voting import WeightedVotingRegressor


def shap_values(
    model: Any, rows: pd.DataFrame, background: pd.DataFrame, *, orders: int = 8, random_state: int = 0
) -> Explanation:
    """Share out how each row's output differs from the background's mean among the columns.

    The output is a regressor's prediction; for two classes, the second one's probability, or the decision function of
    a model without probabilities. `background` is a sample of training rows; the cost grows with its size.

    Values are exact for linear regressors, trees, forests, boosted regressors, SVMs with a linear, quadratic or radial
    kernel, votes of those, and any model of up to eight columns. Otherwise they are unbiased estimates from `orders`
    random orders of the columns, and their reverses. They always add up.
    """
    check_tables(rows, background)
    if orders < 1:
        raise InputError(f"orders must be at least 1, not {orders}.")
    base = float(model_output(model, background).mean())
    # A row's random orders follow from its values, so it is explained the same alone and among others.
    seeds = (pd.util.hash_pandas_object(rows, index=False).to_numpy() + random_state) % 2**32
    solver = _Solver(len(rows), rows.shape[1], orders, seeds)
    values = solver.solve(model, pd.concat([rows, background], ignore_index=True), np.arange(rows.shape[1]))
    return Explanation(base, pd.DataFrame(values, index=rows.index, columns=rows.columns), rows)


def draw_rows(table: pd.DataFrame, count: int, random_state: int = 0) -> pd.DataFrame:
    """A random `count` of the rows, or all of a shorter table."""
    return table.sample(min(count, len(table)), random_state=random_state)


def spread_rows(table: pd.DataFrame, outcome: np.ndarray, count: int) -> pd.DataFrame:
    """`count` rows at evenly spaced ranks of the outcome: a small background whose base value is near the mean."""
    count = min(count, len(table))
    ranks = ((np.arange(count) + 0.5) * len(table) / count).astype(int)
    return table.iloc[np.argsort(np.asarray(outcome), kind="stable")[ranks]]


@dataclass(frozen=True)
class _Solver:
    """Unwraps a model to its estimators. `X` is the explained rows, then the background, as `model` takes them."""

    rows: int
    players: int
    orders: int
    seeds: np.ndarray

    def solve(self, model: Any, X: Any, owners: np.ndarray) -> np.ndarray:
        if members := _weighted_members(model):
            return np.sum([weight * self.solve(member, X, owners) for member, weight in members], axis=0)
        if isinstance(model, Pipeline) and isinstance(model[0], TableEncoder):
            rest = model[-1] if len(model) == 2 else model[1:]
            return self.solve(rest, *_encode(model[0], X, owners))

        table = CodedTable(pd.DataFrame(X))
        game, values = self._game(table.codes, owners), None
        if isinstance(model, XGBoostRegressor | CatBoostRegressor):
            values = booster_values(model, self._game(*_encode(model.encoder_, X, owners)))
        elif not table.categories and (values := closed_form_values(model, game)) is None:
            values = tree_values(model, game)
        if values is not None:
            return values
        decode = table.decode if isinstance(X, pd.DataFrame) else np.asarray
        return black_box_values(lambda codes: model_output(model, decode(codes)), game, self.orders, self.seeds)

    def _game(self, codes: np.ndarray, owners: np.ndarray) -> Game:
        codes = np.ascontiguousarray(codes)
        return Game(codes[: self.rows], codes[self.rows :], owners, self.players)


def _encode(encoder: TableEncoder, X: Any, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The encoded rows and the owner of each of their columns. The encoder finds a table's columns by name."""
    codes = encoder.transform(X)
    if isinstance(X, pd.DataFrame) and encoder.columns_ not in (None, list(X.columns)):
        owners = owners[X.columns.get_indexer(encoder.columns_)]
    return codes, owners[encoder.sources_]


def _weighted_members(model: Any) -> list[tuple[Any, float]]:
    """The models of which this one is a weighted sum plus a constant, if any. Their values add up the same way."""
    if isinstance(model, WeightedVotingRegressor):
        return [(member, model.weights_[name]) for name, member in model.members_.items()]
    if isinstance(model, VotingRegressor):
        given = np.ones(len(model.estimators)) if model.weights is None else np.asarray(model.weights, float)
        weights = given[[member != "drop" for _, member in model.estimators]]
        return list(zip(model.estimators_, weights / weights.sum(), strict=True))
    if isinstance(model, TransformedTargetRegressor) and isinstance(model.transformer_, StandardScaler):
        scale = model.transformer_.scale_
        return [(model.regressor_, 1.0 if scale is None else scale[0])]
    return []
