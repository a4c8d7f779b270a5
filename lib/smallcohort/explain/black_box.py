"""SHAP values of any model, from its outputs alone."""

import numpy as np
import pandas as pd

from smallcohort.explain.game import Game, Output
from smallcohort.shap_library import seeded_shap

FEW_PLAYERS = 8  # up to this many columns, every coalition is tried
CELLS_AT_ONCE = 400_000  # in one call to the model


def black_box_values(output: Output, game: Game, orders: int, seed: int) -> np.ndarray:
    """Values, (rows, players): exact for few players, and otherwise from `orders` random orders and their reverses."""
    return _exact(output, game) if game.players <= FEW_PLAYERS else _sampled(output, game, orders, seed)


def _sampled(output: Output, game: Game, orders: int, seed: int) -> np.ndarray:
    """A walk turns one background row into the explained row, a player a step, and credits each with what it changed.

    This is `shap.PermutationExplainer`'s estimate, for many rows in one call, with new orders for each background row.
    """
    drawn = np.random.default_rng(seed).random((orders * len(game.background), game.players))
    players = np.argsort(np.vstack([drawn, -drawn]))  # (walks, steps)
    moved_at = np.argsort(players)[:, game.owners].astype(np.min_scalar_type(game.players))
    origin, bits = np.arange(len(players)) % len(game.background), game.background.view(np.int64)
    starts, values, together = output(game.background), [], max(1, CELLS_AT_ONCE // (game.players * moved_at.size))
    for rows in np.split(game.rows, range(together, len(game.rows), together)):
        same = (rows[:, None] == game.background) | (np.isnan(rows[:, None]) & np.isnan(game.background))
        row, walk, step = np.nonzero((game.by_player(~same) > 0)[:, origin[:, None], players])  # others change nothing
        moved = moved_at.take(walk, 0) <= step.astype(moved_at.dtype)[:, None]
        # As np.where(moved, row, background), which is several times slower on so irregular a mask.
        mixed = (rows.view(np.int64)[:, None] ^ bits).reshape(-1, bits.shape[1]).take(row * len(bits) + origin[walk], 0)
        mixed *= moved
        mixed ^= bits.take(origin[walk], 0)
        after = output(mixed.view(float)) if len(mixed) else np.empty(0)
        before = np.where(np.diff(row * len(players) + walk, prepend=-1), starts[origin[walk]], np.roll(after, 1))
        values.append(np.bincount(row * game.players + players[walk, step], after - before, len(rows) * game.players))
    return np.concatenate(values).reshape(-1, game.players) / len(players)


def _exact(output: Output, game: Game) -> np.ndarray:
    """shap sees one number for each player: that of the first row that holds the same values in all of its columns.

    So a text column's dummies move together, and shap skips a player on which two rows agree.
    """
    table = np.vstack([game.rows, game.background])
    holders = np.column_stack([_first_holder(table[:, game.owners == player]) for player in range(game.players)])
    rows, background = np.split(holders.astype(float), [len(game.rows)])
    columns = np.arange(table.shape[1])

    def from_holders(mixed: np.ndarray) -> np.ndarray:
        return output(table.take(mixed.astype(int)[:, game.owners] * len(columns) + columns))

    values, differs = np.zeros(rows.shape), (rows[:, None] != background).any(axis=(1, 2))
    if differs.any():
        with seeded_shap() as shap:
            masker = shap.maskers.Independent(background, max_samples=len(background))
            values[differs] = shap.ExactExplainer(from_holders, masker)(rows[differs], silent=True).values
    return values


def _first_holder(block: np.ndarray) -> np.ndarray:
    codes = pd.factorize(np.array([row.tobytes() for row in block], dtype=object))[0]
    return np.unique(codes, return_index=True)[1][codes]
