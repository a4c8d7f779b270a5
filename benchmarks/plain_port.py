"""The small-data benchmark as one would first write it: stock estimators, and one fit for each grid point.

scikit-learn has no LSTM and no eSPA+, so those are equinox's LSTM cell with a compiled step, and vectorised NumPy.
Only the grids and the restart rule come from the project.
It is the yardstick for speed and accuracy, and nothing else uses it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from smallcohort.evaluation.splits import Split
from smallcohort.models.dense.classifier import STARTS, is_dead
from smallcohort.models.model import Model

Scorer = Callable[[np.ndarray], np.ndarray]


def _second_class(model: Any) -> Scorer:
    return lambda rows: model.predict_proba(rows)[:, 1]


def svm(X: np.ndarray, y: np.ndarray, seed: int, C: float) -> Scorer:
    return SVC(C=C, kernel="poly", degree=2, gamma=1, coef0=1).fit(X, y).decision_function


def forest(X: np.ndarray, y: np.ndarray, seed: int, **setting: int) -> Scorer:
    return _second_class(RandomForestClassifier(**setting, random_state=seed).fit(X, y))


def neighbours(X: np.ndarray, y: np.ndarray, seed: int) -> Scorer:
    def jaccard(rows: np.ndarray) -> np.ndarray:
        return (rows[:, None] != X).sum(axis=2) / ((rows[:, None] != 0) | (X != 0)).sum(axis=2)

    model = KNeighborsClassifier(2 * int(np.sqrt(len(y)) / 2) + 1, metric="precomputed").fit(jaccard(X), y)
    return lambda rows: model.predict_proba(jaccard(rows))[:, 1]


def lasso(X: np.ndarray, y: np.ndarray, seed: int, penalty: float) -> Scorer:
    options = {"l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 10, "random_state": seed}
    return _second_class(
        make_pipeline(StandardScaler(), LogisticRegression(C=1 / (len(y) * penalty), **options)).fit(X, y)
    )


def network(X: np.ndarray, y: np.ndarray, seed: int, hidden: tuple[int, ...]) -> Scorer:
    model = MLPClassifier(hidden, solver="lbfgs", alpha=0, max_iter=1000, tol=1e-6)
    for start in range(STARTS):
        model.set_params(random_state=STARTS * seed + start).fit(X, y)
        if not is_dead(model.predict_proba(X)[:, 1]):
            break
    return _second_class(model)


def shallow(X: np.ndarray, y: np.ndarray, seed: int, hidden: tuple[int]) -> Scorer:
    model = MLPRegressor(
        hidden_layer_sizes=hidden,
        activation="tanh",
        alpha=0,
        batch_size=32,
        learning_rate_init=0.01,
        max_iter=1000,
        early_stopping=True,
        validation_fraction=0.15,
        n_iter_no_change=6,
        random_state=seed,
    )
    return make_pipeline(MinMaxScaler(), model).fit(X, y).predict


_ADAM = optax.chain(optax.add_decayed_weights(1e-4), optax.adam(1e-3))


@jax.jit
def _lstm_logits(layers: Any, X: Any) -> Any:
    cell, head = layers
    zero = jnp.zeros(cell.hidden_size)
    return jax.vmap(lambda row: head(cell(row, (zero, zero))[0]))(X)


@jax.jit
def _lstm_step(layers: Any, state: Any, X: Any, y: Any) -> Any:
    def loss(layers: Any) -> Any:
        return optax.softmax_cross_entropy_with_integer_labels(_lstm_logits(layers, X), y).mean()

    updates, state = _ADAM.update(jax.grad(loss)(layers), state, layers)
    return optax.apply_updates(layers, updates), state


def lstm(X: np.ndarray, y: np.ndarray, seed: int, hidden: tuple[int], batch_size: int) -> Scorer:
    keys, random = jax.random.split(jax.random.key(seed), 4), np.random.default_rng(seed)
    cell, head = eqx.nn.LSTMCell(X.shape[1], hidden[0], key=keys[0]), eqx.nn.Linear(hidden[0], 2, key=keys[1])
    glorot = jax.nn.initializers.glorot_uniform()  # MATLAB's start: Glorot weights and zero biases
    starts = glorot(keys[2], cell.weight_ih.shape), cell.bias * 0, glorot(keys[3], head.weight.shape), head.bias * 0
    layers = eqx.tree_at(
        lambda pair: (pair[0].weight_ih, pair[0].bias, pair[1].weight, pair[1].bias), (cell, head), starts
    )
    state = _ADAM.init(layers)
    for _ in range(30):
        # As in MATLAB, rows that do not fill a batch sit an epoch out.
        for batch in random.permutation(len(y))[: len(y) // batch_size * batch_size].reshape(-1, batch_size):
            layers, state = _lstm_step(layers, state, X[batch], y[batch])
    return lambda rows: np.asarray(_lstm_logits(layers, rows)) @ [-1, 1]


def espa(X: np.ndarray, y: np.ndarray, seed: int, n_boxes: int, eps_entropy: float, eps_class: float) -> Scorer:
    low, span = X.min(axis=0), np.ptp(X, axis=0)

    def scaled(rows: np.ndarray) -> np.ndarray:
        return (rows - low)[:, span > 0] / span[span > 0]

    def lg(values: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(values, 1e-12))

    def distances(rows: np.ndarray) -> np.ndarray:
        return (rows**2 @ w)[:, None] - 2 * (rows * w) @ centroids.T + centroids**2 @ w

    Z, classes, random = scaled(X), np.eye(2)[y], np.random.default_rng([seed, n_boxes])
    centroids, shares = Z[random.choice(len(Z), n_boxes, replace=False)], random.random((2, n_boxes))
    w = np.abs((y - y.mean()) @ Z / Z.std(axis=0))
    w, shares, previous = w / w.sum(), shares / shares.sum(axis=0), np.inf
    for _ in range(300):
        used, box = np.unique(
            (distances(Z) / len(w) - eps_class / 2 * lg(shares)[y]).argmin(axis=1), return_inverse=True
        )
        w = softmax(-((Z - centroids[used][box]) ** 2).mean(axis=0) / eps_entropy)
        members = np.eye(len(used))[box]
        members /= members.sum(axis=0)
        centroids, shares = members.T @ Z, classes.T @ members
        loss = (((Z - centroids[box]) ** 2).mean(axis=0) + eps_entropy * lg(w)) @ w / len(w)
        loss -= eps_class / 2 * lg(shares)[y, box].mean()
        if previous - loss <= 1e-8:
            break
        previous = loss
    members = np.eye(len(centroids))[distances(Z).argmin(axis=1)]
    risk = np.where(members.any(axis=0), y @ members / np.maximum(members.sum(axis=0), 1), 0.5)
    return lambda rows: risk[distances(scaled(rows)).argmin(axis=1)]


FITTERS: dict[str, Callable[..., Scorer]] = {
    "SVM": svm,
    "Random forest": forest,
    "kNN": neighbours,
    "Lasso GLM": lasso,
    "Neural network": network,
    "Shallow network": shallow,
    "LSTM": lstm,
    "eSPA+": espa,
}


def tuned_auc(model: Model, X: np.ndarray, y: np.ndarray, split: Split) -> float:
    """Test AUC of the setting with the best validation AUC."""
    (fit, check), train = split.inner[0], partial(FITTERS[model.name], seed=split.seed)
    best, rows = model.settings[0], split.train if model.refit else fit
    if len(model.settings) > 1:
        best = max(
            model.settings, key=lambda setting: roc_auc_score(y[check], train(X[fit], y[fit], **setting)(X[check]))
        )
    return roc_auc_score(y[split.test], train(X[rows], y[rows], **best)(X[split.test]))
