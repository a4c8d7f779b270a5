"""The game that a SHAP value divides up, in the numeric form that every solver takes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Output = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Game:
    """A coalition is worth the mean output when its columns come from a row and the rest from the background.

    A player is a column of the original table. It owns every column encoded from it, so its dummies move together.
    """

    rows: np.ndarray  # (rows, columns)
    background: np.ndarray  # (background rows, columns)
    owners: np.ndarray  # (columns,) the player that owns each column
    players: int

    def by_player(self, by_column: np.ndarray) -> np.ndarray:
        """Signed sums over each player's columns, along the last axis."""
        return by_column @ np.eye(self.players)[self.owners]
