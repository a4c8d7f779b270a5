"""Exact Shapley values, (rows, players), of linear functions and kernel machines."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from sklearn import linear_model, svm
from sklearn.metrics.pairwise import pairwise_kernels

from smallcohort.explain.coding import model_output
from smallcohort.explain.game import Game
from smallcohort.optional import compiled

SUPPORT_BLOCK = 128  # support vectors worked on at once
FARTHEST = 100.0  # a kernel factor below exp(-100) is as good as zero, and can still be divided by
LINEAR = (linear_model.LinearRegression, linear_model.Ridge, linear_model.ElasticNet, linear_model.HuberRegressor)


def closed_form_values(model: Any, game: Game) -> np.ndarray | None:
    """The values of an estimator of numbers; None where it has no closed form."""
    if isinstance(model, LINEAR):
        return linear(model.coef_, game)
    if not isinstance(model, svm.SVC | svm.SVR) or hasattr(model, "predict_proba"):
        return None
    support, weights = model.support_vectors_, model.dual_coef_[0]
    if model.kernel == "linear" or not len(support):
        return linear(weights @ support, game)
    quadratic = model.kernel == "poly" and model.degree == 2
    if not (quadratic or model.kernel == "rbf") or (gamma := _gamma(model)) is None:
        return None
    if quadratic:
        return quadratic_kernel(support, weights, gamma, model.coef0, game)
    return radial_kernel(support, weights, gamma, game)


def _gamma(model: svm.SVC | svm.SVR) -> float | None:
    """scikit-learn does not publish what "scale" stood for, so find the number that gives the model's outputs."""
    if model.gamma != "scale":
        return 1 / model.n_features_in_ if model.gamma == "auto" else model.gamma
    support = model.support_vectors_
    points = pd.DataFrame(support[:SUPPORT_BLOCK], columns=getattr(model, "feature_names_in_", None))
    outputs = model_output(model, points) - model.intercept_
    shape = {"degree": model.degree, "coef0": model.coef0} if model.kernel == "poly" else {}

    def misses(log_gamma: np.ndarray) -> np.ndarray:
        kernel = pairwise_kernels(points, support, metric=model.kernel, gamma=np.exp(log_gamma[0]), **shape)
        return kernel @ model.dual_coef_[0] - outputs

    start = -np.log(model.n_features_in_ * (support.var() or 1))  # "scale" for the support vectors alone
    found = least_squares(misses, start, method="lm")
    return float(np.exp(found.x[0])) if np.abs(found.fun).max() <= 1e-8 * np.abs(outputs).max() else None


def linear(slopes: np.ndarray, game: Game) -> np.ndarray:
    """Values of slopes · x."""
    return game.by_player((game.rows - game.background.mean(axis=0)) * slopes)


def quadratic_kernel(support: np.ndarray, weights: np.ndarray, gamma: float, offset: float, game: Game) -> np.ndarray:
    """Values of Σ weight (gamma support · x + offset)².

    A quadratic's Shapley value is the step from the background row times the gradient halfway along it.
    """
    curvature = gamma**2 * (support.T * weights) @ support
    rows, background = game.rows, game.background
    centre = background.mean(axis=0)
    by_column = (
        (rows - centre) * (rows @ curvature)
        + rows * (centre @ curvature)
        - (background * (background @ curvature)).mean(axis=0)
    )
    return game.by_player(by_column) + linear(2 * gamma * offset * weights @ support, game)


def radial_kernel(support: np.ndarray, weights: np.ndarray, gamma: float, game: Game) -> np.ndarray:
    """Values of Σ weight exp(-gamma |x - support|²).

    The kernel is a product of one factor for each player: a from the row, or b from the background. Player j's value
    is then (a_j - b_j) ∫ Π_{k≠j} (t a_k + (1 - t) b_k) dt over [0, 1] (Owen 1972), and Gauss-Legendre quadrature
    integrates that polynomial exactly.
    """
    nodes, masses = np.polynomial.legendre.leggauss((game.players + 1) // 2)

    def factors(points: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        distances = game.by_player((points[:, None] - vectors) ** 2)
        return np.ascontiguousarray(np.exp(-np.minimum(gamma * distances, FARTHEST)).transpose(0, 2, 1))

    values = np.zeros((len(game.rows), game.players))
    for start in range(0, len(support), SUPPORT_BLOCK):
        block = slice(start, start + SUPPORT_BLOCK)
        own, other = factors(game.rows, support[block]), factors(game.background, support[block])
        values += _integrate(own, other, weights[block].copy(), (nodes + 1) / 2, masses / 2)
    return values / len(game.background)


@compiled(fastmath=True, error_model="numpy")
def _integrate(
    own: np.ndarray, other: np.ndarray, weights: np.ndarray, nodes: np.ndarray, masses: np.ndarray
) -> np.ndarray:
    """The product without player j is the whole product over j's factor. Inner loops run along the support vectors."""
    rows, players, vectors = own.shape
    values = np.zeros((rows, players))
    product = np.empty(vectors)
    for row in range(rows):
        for start in range(len(other)):
            for node in range(len(nodes)):
                t = nodes[node]
                for s in range(vectors):
                    product[s] = masses[node] * weights[s]
                for j in range(players):
                    for s in range(vectors):
                        product[s] *= t * own[row, j, s] + (1 - t) * other[start, j, s]
                for j in range(players):
                    total = 0.0
                    for s in range(vectors):
                        a, b = own[row, j, s], other[start, j, s]
                        total += (a - b) * product[s] / (t * a + (1 - t) * b)
                    values[row, j] += total
    return values
