"""SHAP values of any model, from its outputs alone, by shap's exact and permutation explainers."""

import numpy as np
import pandas as pd

from smallcohort.explain.game import Game, Output
from smallcohort.shap_library import seeded_shap

FEW_PLAYERS = 8  # up to this many columns, every coalition is tried


def black_box_values(output: Output, game: Game, orders: int, seed: int) -> np.ndarray:
    """Values, (rows, players): exact for few players, and otherwise from `orders` random orders and their reverses.

    shap sees one number for each player: that of the first row that holds the same values in all of its columns. So
    a text column's dummies move together, and shap skips a player on which two rows agree.
    """
    table = np.vstack([game.rows, game.background])
    holders = np.column_stack([_first_holder(table[:, game.owners == player]) for player in range(game.players)])
    rows, background = np.split(holders.astype(float), [len(game.rows)])
    columns = np.arange(table.shape[1])

    def from_holders(mixed: np.ndarray) -> np.ndarray:
        return output(table.take(mixed.astype(int)[:, game.owners] * len(columns) + columns))

    values = np.zeros(rows.shape)
    for position, row in enumerate(rows):
        if not (varying := int((row != background).any(axis=0).sum())):
            continue
        with seeded_shap(seed) as shap:  # anew for each row, so that its values do not depend on the other rows
            masker = shap.maskers.Independent(background, max_samples=len(background))
            if game.players <= FEW_PLAYERS:
                found = shap.ExactExplainer(from_holders, masker)(row[None], silent=True)
            else:
                explainer = shap.PermutationExplainer(from_holders, masker, seed=seed)
                found = explainer(row[None], max_evals=orders * (2 * varying + 1), silent=True)
        values[position] = found.values[0]
    return values


def _first_holder(block: np.ndarray) -> np.ndarray:
    codes = pd.factorize(np.array([row.tobytes() for row in block], dtype=object))[0]
    return np.unique(codes, return_index=True)[1][codes]
