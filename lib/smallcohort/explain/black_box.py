"""SHAP values of any model, from its outputs alone."""

import numpy as np
import pandas as pd

from smallcohort.explain.game import Game, Output
from smallcohort.shap_library import seeded_shap

FEW_PLAYERS = 8  # up to this many columns, every coalition is tried


def black_box_values(output: Output, game: Game, orders: int, seeds: np.ndarray) -> np.ndarray:
    """Values, (rows, players): exact for few players, and otherwise from `orders` random orders and their reverses.

    shap sees one number for each player: that of the first row that holds the same values in all of its columns. So a
    text column's dummies move together, and shap skips a player on which two rows agree. Each row has its own seed.
    """
    table = np.vstack([game.rows, game.background])
    holders = np.column_stack([_first_holder(table[:, game.owners == player]) for player in range(game.players)])
    rows, background = np.split(holders.astype(float), [len(game.rows)])
    columns = np.arange(table.shape[1])

    def from_holders(mixed: np.ndarray) -> np.ndarray:
        return output(table.take(mixed.astype(int)[:, game.owners] * len(columns) + columns))

    few = game.players <= FEW_PLAYERS
    budget = 2**game.players if few else orders * (2 * game.players + 1)
    with seeded_shap() as shap:
        masker = shap.maskers.Independent(background, max_samples=len(background))
        explainer = (shap.ExactExplainer if few else shap.PermutationExplainer)(from_holders, masker)
    values = np.zeros(rows.shape)
    for row in np.flatnonzero((rows[:, None] != background).any(axis=(1, 2))):
        with seeded_shap(seeds[row]):
            values[row] = explainer(rows[[row]], max_evals=budget, silent=True).values[0]
    return values


def _first_holder(block: np.ndarray) -> np.ndarray:
    codes = pd.factorize(np.array([row.tobytes() for row in block], dtype=object))[0]
    return np.unique(codes, return_index=True)[1][codes]
