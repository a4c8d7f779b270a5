"""A vote's members and weights, found from stored out-of-fold errors, so that no candidate weighting fits anything."""

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from smallcohort.errors import InputError

GRID = np.arange(1, 8)  # whole-number weights; the paper's run from 1 to 7
MOST_GRID_MEMBERS = 7


def check_search(search: str, members: int) -> None:
    """Refuse a search that is unknown or too large."""
    if search not in ("nnls", "grid"):
        raise InputError(f"search must be 'nnls' or 'grid', not {search!r}.")
    if search == "grid" and members > MOST_GRID_MEMBERS:
        raise InputError(f"The grid takes at most {MOST_GRID_MEMBERS} members, not {members}. Use search='nnls'.")


def choose_weights(errors: pd.DataFrame, n_best: int = 5, search: str = "nnls") -> pd.Series:
    """Weights, adding up to 1, of the `n_best` columns with the least squared error, best first.

    `errors` holds prediction minus outcome, a column for each candidate. The weights minimise the vote's squared
    error: over all non-negative weights ("nnls"), or over whole numbers from 1 to 7 ("grid").
    """
    best = errors[(errors**2).mean().nsmallest(n_best).index]
    check_search(search, best.shape[1])
    scaled = best.to_numpy() / (np.linalg.norm(best) or 1.0)
    weights = _least_squares(scaled) if search == "nnls" else _grid_search(scaled)
    return pd.Series(weights / weights.sum(), index=best.columns)


def _least_squares(errors: np.ndarray) -> np.ndarray:
    """Minimise |errors w|² + (Σw - 1)². The first term only scales with Σw, so w / Σw is exactly the best vote."""
    rows, members = errors.shape
    return nnls(np.vstack([errors, np.ones(members)]), np.append(np.zeros(rows), 1.0))[0]


def _grid_search(errors: np.ndarray) -> np.ndarray:
    members = errors.shape[1]
    candidates = GRID[np.indices([len(GRID)] * members).reshape(members, -1).T]
    squared_error = (candidates @ (errors.T @ errors) * candidates).sum(axis=1) / candidates.sum(axis=1) ** 2
    return candidates[squared_error.argmin()]
