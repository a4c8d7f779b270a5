"""A small fully connected network for classes, which covers every network of the small-data papers."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from smallcohort.errors import InputError
from smallcohort.models.dense import kernels

_VALIDATION_SHARE = 0.15
_TOLERANCE = 1e-6
SEQUENCE = "lstm_sequence"
STARTS = 5  # a narrow ReLU layer can die in the first steps of L-BFGS; training then starts again


def _lstm_step(sums: np.ndarray) -> np.ndarray:
    entry, candidate, exit_ = np.split(sums, kernels.GATES, axis=-1)
    return expit(exit_) * np.tanh(expit(entry) * np.tanh(candidate))


def _last_state(X: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    layer = np.column_stack([weights.T, biases]).astype(np.float32, order="C")
    return kernels.read_sequence(layer, kernels.padded(X))[0][-1, :-2, : len(X)].T.astype(float)


ACTIVATIONS: dict[str, tuple[int, Callable[[np.ndarray], np.ndarray]]] = {
    "identity": (kernels.IDENTITY, lambda sums: sums),
    "relu": (kernels.RELU, lambda sums: np.maximum(sums, 0)),
    "tanh": (kernels.TANH, np.tanh),
    "logistic": (kernels.LOGISTIC, expit),
    "lstm": (kernels.LSTM, _lstm_step),
    SEQUENCE: (kernels.LSTM_SEQUENCE, lambda state: state),
}
LOSSES = {"log": kernels.LOG_LOSS, "squared": kernels.SQUARED_LOSS, "linear_squared": kernels.LINEAR_SQUARED_LOSS}


class DenseClassifier(ClassifierMixin, BaseEstimator):
    """A feed-forward network with Glorot starting weights.

    Parameters
    ----------
    hidden : units in each hidden layer.
    activation : "relu", "tanh", "logistic", "identity", or "lstm" for one step of an LSTM from a zero state. There the
        forget gate and the recurrent weights multiply zeros, so leaving them out changes nothing.
        "lstm_sequence" is one whole LSTM layer, which reads the features in order, one a step.
    loss : "log" or "squared" on a softmax output, or "linear_squared" on a linear one, which gives no probabilities.
    solver : "lbfgs" on all rows at once, or "adam" on batches.
    epochs : passes over the rows, or iterations of L-BFGS.
    alpha : the loss gains alpha/2 times the sum of squared weights.
    dropout : share of the last hidden layer but one, or of the only one, dropped in training (Adam only).
    patience : hold out 15% of the rows, stop after this many epochs without a lower loss on them, and keep the best
        weights (Adam only).

    Attributes
    ----------
    coefs_, intercepts_ : each layer's weights (inputs, outputs) and biases.
    history_ : after `fit(..., monitor=(X, y))`, `epoch`, `train` and `test` accuracy.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (10,),
        *,
        activation: str = "relu",
        loss: str = "log",
        solver: str = "lbfgs",
        epochs: int = 200,
        learning_rate: float = 0.001,
        batch_size: int = 32,
        alpha: float = 0.0,
        dropout: float = 0.0,
        patience: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.loss = loss
        self.solver = solver
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.alpha = alpha
        self.dropout = dropout
        self.patience = patience
        self.random_state = random_state

    def fit(self, X: Any, y: Any, monitor: tuple[Any, Any] | None = None) -> Self:
        """Train. `monitor` holds rows that are scored after each epoch of Adam and have no effect on the fit."""
        watched = None if monitor is None else {"train": (X, y), "test": monitor}
        return self._train(*self._learn_data(X, y), watched)

    def predict_grid(
        self, settings: Sequence[dict[str, Any]], X_fit: Any, y_fit: Any, X_check: Any
    ) -> list[np.ndarray]:
        """The response of each setting, checking the data once."""
        networks = [type(self)(**self.get_params() | setting) for setting in settings]
        X, y = networks[0]._learn_data(X_fit, y_fit)
        rows = validate_data(networks[0], X_check, reset=False)
        return [network._train(X, y)._response(rows) for network in networks]

    def decision_function(self, X: Any) -> np.ndarray:
        """The output layer before any softmax; for two classes, the second output minus the first."""
        outputs = self._outputs(self._rows(X))
        return outputs[:, 1] - outputs[:, 0] if len(self.classes_) == 2 else outputs

    @available_if(lambda self: self.loss != "linear_squared")
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._response(self._rows(X))

    def predict(self, X: Any) -> np.ndarray:
        best = self._outputs(self._rows(X)).argmax(axis=1)
        return self.classes_[best]

    def _learn_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        X, y = validate_data(self, X, y, dtype=np.float32, order="C", force_writeable=True)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return X, codes

    def _rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        for weights, biases in zip(self.coefs_[:-1], self.intercepts_[:-1], strict=True):
            sums = _last_state(X, weights, biases) if self.activation == SEQUENCE else X @ weights + biases
            X = ACTIVATIONS[self.activation][1](sums)
        return X @ self.coefs_[-1] + self.intercepts_[-1]

    def _response(self, X: np.ndarray) -> np.ndarray:
        outputs = self._outputs(X)
        if self.loss != "linear_squared":
            return softmax(outputs, axis=1)
        return outputs - outputs[:, ::-1] if outputs.shape[1] == 2 else outputs

    def _train(self, X: np.ndarray, y: np.ndarray, watched: dict[str, Any] | None = None) -> Self:
        self._check_settings()
        gates = {"lstm": kernels.GATES, SEQUENCE: 4}.get(self.activation, 1)
        inputs = self.hidden[0] + 1 if self.activation == SEQUENCE else X.shape[1]
        widths = [*(gates * units for units in self.hidden), y.max() + 1]
        shapes = np.column_stack([widths, [inputs, *self.hidden]]).astype(np.int64)
        seed = self.random_state
        random = np.random.default_rng(seed if isinstance(seed, int) else check_random_state(seed).randint(2**31))
        objective = ACTIVATIONS[self.activation][0], LOSSES[self.loss], float(self.alpha)
        if self.solver == "adam":
            theta = _glorot(shapes, random)
            if self.activation == SEQUENCE:  # the forget gate starts open, as in MATLAB
                kernels.layers_of(theta, shapes)[0][-self.hidden[0] :, -1] = 1
            return self._keep(self._adam(theta, shapes, X, y, objective, random, watched), shapes)
        for _ in range(STARTS):
            theta = _glorot(shapes, random)
            self.n_iter_ = kernels.lbfgs(theta, shapes, kernels.padded(X), y, self.epochs, _TOLERANCE, *objective)
            self._keep(theta, shapes)
            if self.activation != "relu" or not is_dead(self._outputs(X)[:, 0]):
                break
        return self

    def _adam(
        self,
        theta: np.ndarray,
        shapes: np.ndarray,
        X: np.ndarray,
        y: np.ndarray,
        objective: tuple[int, int, float],
        random: np.random.Generator,
        watched: dict[str, Any] | None,
    ) -> np.ndarray:
        held_out = round(_VALIDATION_SHARE * len(y)) if self.patience else 0
        check, rows = np.split(random.permutation(len(y)), [held_out])
        validation = kernels.padded(X[check]), y[check], *objective[:2], 0.0
        pace = int(self.batch_size), float(self.learning_rate)
        moments, steps, history = np.zeros((2, len(theta)), np.float32), 0, []
        best, lowest, best_epoch = theta, np.inf, 0
        for epoch, seed in enumerate(random.integers(2**31, size=self.epochs).tolist(), start=1):
            random.shuffle(rows)
            steps = kernels.adam_epoch(
                theta, moments, steps, shapes, X, y, rows, *pace, *objective, float(self.dropout), seed
            )
            self.n_iter_ = epoch
            if watched:
                self._keep(theta, shapes)
                history.append(
                    {"epoch": epoch} | {name: np.mean(self.predict(a) == b) for name, (a, b) in watched.items()}
                )
            if held_out and self.patience:
                if (loss := kernels.loss_and_gradient(theta, np.empty_like(theta), shapes, *validation)) < lowest:
                    best, lowest, best_epoch = theta.copy(), loss, epoch
                elif epoch - best_epoch >= self.patience:
                    break
        if watched:
            self.history_ = pd.DataFrame(history)
        return best

    def _keep(self, theta: np.ndarray, shapes: np.ndarray) -> Self:
        layers = [layer.astype(float) for layer in kernels.layers_of(theta, shapes)]
        self.coefs_, self.intercepts_ = [layer[:, :-1].T for layer in layers], [layer[:, -1] for layer in layers]
        return self

    def _check_settings(self) -> None:
        for name, allowed in {"activation": [*ACTIVATIONS], "loss": [*LOSSES], "solver": ["lbfgs", "adam"]}.items():
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}.")
        if min(*self.hidden, self.epochs, self.batch_size) < 1 or not 0 <= self.dropout < 1:
            raise InputError("hidden, epochs and batch_size must be at least 1, and dropout in [0, 1).")
        if self.activation == SEQUENCE and (len(self.hidden) > 1 or self.dropout):
            raise InputError(f'"{SEQUENCE}" takes one hidden layer and no dropout.')
        if self.solver == "lbfgs" and (self.dropout or self.patience):
            raise InputError('dropout and patience need solver="adam".')


def is_dead(training_outputs: np.ndarray) -> bool:
    """Whether a network gives nearly all of its training rows one and the same output."""
    return bool(np.unique(training_outputs, return_counts=True)[1].max() > 0.95 * len(training_outputs))


def _glorot(shapes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    theta = np.zeros(shapes[:, 0] @ (shapes[:, 1] + 1), np.float32)
    for layer, shape in zip(kernels.layers_of(theta, shapes), shapes, strict=True):
        layer[:, :-1] = random.uniform(-1, 1, shape) * np.sqrt(6 / shape.sum())
    return theta
