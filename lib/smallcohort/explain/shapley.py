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
from smallcohort.explain.coding import CodedTable, check_tables, model_output
from smallcohort.explain.exact import booster_values, exact_values
from smallcohort.explain.first_layer import hidden_sums
from smallcohort.explain.game import Game, Output
from smallcohort.explain.sampling import enumerated, sampled, sampled_by_layer
from smallcohort.models.boosting import CatBoostRegressor, XGBoostRegressor
from smallcohort.models.dense import DenseClassifier
from smallcohort.models.espa import Boxes, ESPAClassifier
from smallcohort.models.voting import WeightedVotingRegressor

FEW_PLAYERS = 8  # up to this many columns, every coalition is tried


@dataclass(frozen=True)
class Explanation:
    """`base + values.sum(axis=1)` is the model's output for each row."""

    base: float  # the mean output over the background
    values: pd.DataFrame  # the explained rows' index and columns, in the output's units

    @property
    def importance(self) -> pd.Series:
        """Each column's mean absolute value."""
        return self.values.abs().mean()


def shap_values(
    model: Any, rows: pd.DataFrame, background: pd.DataFrame, *, orders: int = 8, random_state: int = 0
) -> Explanation:
    """Share out how each row's output differs from the background's mean among the columns.

    The output is a regressor's prediction; for two classes, the second one's probability, or the decision function of
    a model without probabilities. `background` is a sample of training rows; the cost grows with its size.

    Values are exact for linear regressors, trees, forests, boosted regressors, SVMs with a linear, quadratic or radial
    kernel, votes of those, and any model of up to eight columns. Otherwise they are unbiased estimates from `orders`
    random orders of the columns, and their reverses, for each background row. They always add up.
    """
    check_tables(rows, background)
    if orders < 1:
        raise InputError(f"orders must be at least 1, not {orders}.")
    base = float(model_output(model, background).mean())
    solver = _Solver(len(rows), rows.shape[1], orders, random_state)
    values = solver.solve(model, pd.concat([rows, background], ignore_index=True), np.arange(rows.shape[1]))
    return Explanation(base, pd.DataFrame(values, index=rows.index, columns=rows.columns))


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
    seed: int

    def solve(self, model: Any, X: Any, owners: np.ndarray) -> np.ndarray:
        if members := _weighted_members(model):
            return np.sum([weight * self.solve(member, X, owners) for member, weight in members], axis=0)
        if isinstance(model, Pipeline) and isinstance(model[0], TableEncoder):
            rest = model[-1] if len(model) == 2 else model[1:]
            return self.solve(rest, *_encode(model[0], X, owners))

        if isinstance(model, ESPAClassifier):
            return self._boxes(model, *_encode(model.encoder_, X, owners))

        table = CodedTable(pd.DataFrame(X))
        game = self._game(table.codes, owners)
        if isinstance(model, (XGBoostRegressor, CatBoostRegressor)):
            values = booster_values(model, self._game(*_encode(model.encoder_, X, owners)))
        else:
            values = None if table.categories else exact_values(model, game)
        if values is not None:
            return values
        if isinstance(model, DenseClassifier) and self.players > FEW_PLAYERS and (layer := hidden_sums(model)):
            return sampled_by_layer(layer, game, model_output(model, X), self.orders, self.seed)
        if isinstance(X, pd.DataFrame):
            return self._from_outputs(lambda codes: model_output(model, table.decode(codes)), game)
        return self._from_outputs(lambda codes: model_output(model, codes), game)

    def _boxes(self, model: ESPAClassifier, codes: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """eSPA+ on just the columns that have weight, with its own arithmetic: near ties between boxes are common."""
        centroids, weights, shares = model.boxes_
        used = weights > 0
        boxes, columns = Boxes(centroids[:, used].copy(), weights[used], shares), np.flatnonzero(model.varying_)[used]
        game = self._game(codes[:, columns], owners[columns])
        return self._from_outputs(lambda mixed: boxes.probabilities(mixed.T.copy())[:, 1], game)

    def _game(self, codes: np.ndarray, owners: np.ndarray) -> Game:
        codes = np.ascontiguousarray(codes)
        return Game(codes[: self.rows], codes[self.rows :], owners, self.players)

    def _from_outputs(self, output: Output, game: Game) -> np.ndarray:
        if self.players <= FEW_PLAYERS:
            return enumerated(output, game)
        return sampled(output, game, self.orders, self.seed)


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
