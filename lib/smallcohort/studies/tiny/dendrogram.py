"""Abu Zohair's (2019) key indicators: the columns that cluster with the outcome."""

import numpy as np
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform


def column_tree(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Complete linkage of columns at distance 1 - |correlation|, and those distances in SciPy's condensed form."""
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    unit = centred / np.where(lengths > 0, lengths, 1)
    distances = squareform(np.maximum(1 - np.abs(unit.T @ unit), 0), checks=False)
    return linkage(distances, "complete"), distances


def key_indicators(X: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """Positions of the first `count` columns to join the outcome's branch; within one join, the nearest first.

    Constant columns are left out, as they have no correlation.
    """
    varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
    if not len(varying):
        return varying
    tree, distances = column_tree(np.column_stack([y, X[:, varying]]))
    to_outcome = slice(len(varying))  # the condensed form starts with the first column's distances
    return varying[np.lexsort((distances[to_outcome], cophenet(tree)[to_outcome]))[:count]]
