"""t-SNE maps of scenarios."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from smallcohort.compute.parallel import compute
from smallcohort.data.encoding import TableEncoder
from smallcohort.evaluation.intervals import Estimate, auc_gain
from smallcohort.evaluation.loop import Problem
from smallcohort.evaluation.metrics import auc

MOST_POINTS = 1000
_NEIGHBOURS = 10


def tsne_table(problems: Sequence[Problem], perplexity: float) -> pd.DataFrame:
    """`x`, `y` and `status` for each student of each problem, sorted by position so that no row can be traced."""
    maps = compute(_embed, [(problem.X, perplexity) for problem in problems], "t-SNE")
    tables = []
    for problem, points in zip(problems, maps, strict=True):
        status = np.where(problem.data.y[points.index], "At risk", "Not at risk")
        tables.append(points.assign(status=status, **problem.labels).sort_values(["status", "x"], ascending=False))
    return pd.concat(tables, ignore_index=True)


def closing(before: Problem, after: Problem, perplexity: float) -> Estimate:
    """How much `separation` falls between two problems on the same students."""
    maps = compute(_embed, [(before.X, perplexity), (after.X, perplexity)], "t-SNE")
    at_risk = before.data.y[maps[0].index] == 1
    first, second = (_neighbours_at_risk(points, at_risk) for points in maps)
    return auc_gain(at_risk, first, second, np.arange(len(at_risk)))


def separation(points: pd.DataFrame) -> float:
    """How far a map keeps the classes apart: the AUC of the at-risk share among each point's ten neighbours."""
    at_risk = (points["status"] == "At risk").to_numpy()
    return float(auc(at_risk, _neighbours_at_risk(points, at_risk)))


def _neighbours_at_risk(points: pd.DataFrame, at_risk: np.ndarray) -> np.ndarray:
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(points) - 1)).fit(points[["x", "y"]])
    return at_risk[search.kneighbors(return_distance=False)].mean(axis=1)


def _embed(X: pd.DataFrame, perplexity: float) -> pd.DataFrame:
    """Unscaled features, as MATLAB's defaults have it."""
    rows = X.reset_index(drop=True).sample(min(len(X), MOST_POINTS), random_state=0)
    matrix = TableEncoder(scale="capped").fit_transform(rows)
    start = "pca" if matrix.shape[1] > 1 else "random"
    points = TSNE(perplexity=min(perplexity, (len(rows) - 1) / 3), init=start, random_state=0).fit_transform(matrix)
    return pd.DataFrame(points.astype(float).round(2), index=rows.index, columns=["x", "y"])
