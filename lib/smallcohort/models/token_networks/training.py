"""Training and running the networks of `layers`: balanced batches, AdamW and early stopping."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from smallcohort.optional import loading

with loading("jax"):
    import jax
    import optax
    from jax.flatten_util import ravel_pytree

CHUNK_ROWS = 128  # rows are scored in chunks of one size, so that one compiled function serves any table
STEPS_BETWEEN_CHECKS = (10, 400)  # an epoch, but within these bounds
UNKNOWN_SHARE = 0.05  # of categories are hidden in training, which teaches each column's "unknown" embedding
WEIGHT_DECAY = 0.01

# This level compiles a quarter faster than the default, and the result runs as fast.
_jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 1})


@dataclass(frozen=True)
class Rows:
    """A network's input. `unknown` holds each text column's code for a blank or a category not seen in training."""

    numbers: np.ndarray
    codes: np.ndarray
    unknown: np.ndarray

    def take(self, positions: np.ndarray) -> "Rows":
        return Rows(self.numbers[positions], self.codes[positions], self.unknown)


def balanced_batches(target: np.ndarray, count: int, size: int, random: np.random.Generator) -> np.ndarray:
    """Row positions, (count, size), drawn with replacement: half of each batch from each class."""
    halves = (0, size // 2), (1, size - size // 2)
    return np.hstack([random.choice(np.flatnonzero(target == label), (count, rows)) for label, rows in halves])


def balanced_loss(log_odds: np.ndarray, target: np.ndarray) -> float:
    """Log loss with both classes weighted equally, as they are in the batches."""
    return float(np.logaddexp(0, log_odds[target == 0]).mean() + np.logaddexp(0, -log_odds[target == 1]).mean()) / 2


def train(
    network: Any,
    fit: tuple[Rows, np.ndarray],
    check: tuple[Rows, np.ndarray],
    random: np.random.Generator,
    *,
    learning_rate: float,
    batch_size: int,
    max_checks: int,
    patience: int,
    tol: float,
) -> tuple[Any, list[float]]:
    """The network with the lowest loss on the `check` rows, and that loss at each check.

    What is checked, and kept, is the mean of the weights since the last check, which evens out the noise of the steps.
    """
    (rows, target), (check_rows, check_target) = fit, check
    weights, unravel = ravel_pytree(network)  # on one vector the optimiser compiles and runs far faster
    state = optax.adamw(learning_rate).init(weights)
    steps = int(np.clip(len(target) // batch_size, *STEPS_BETWEEN_CHECKS))
    losses: list[float] = []
    stale = 0
    while len(losses) < max_checks and stale < patience:
        total = np.zeros(len(weights))
        for positions in balanced_batches(target, steps, batch_size, random):
            batch = rows.take(positions)
            codes = np.where(random.random(batch.codes.shape) < UNKNOWN_SHARE, batch.unknown, batch.codes)
            weights, state = _step(unravel, weights, state, learning_rate, batch.numbers, codes, target[positions])
            total += np.asarray(weights)
        candidate = jax.device_get(unravel((total / steps).astype(np.float32)))
        loss, best = balanced_loss(log_odds(candidate, check_rows), check_target), min(losses, default=np.inf)
        if loss < best:
            network = candidate
        stale = 0 if loss < best - tol else stale + 1
        losses.append(loss)
    return network, losses


def log_odds(network: Any, rows: Rows) -> np.ndarray:
    return _in_chunks(_log_odds, network, rows)


def attention(network: Any, rows: Rows) -> np.ndarray:
    return _in_chunks(_attention, network, rows)


def _in_chunks(function: Callable[..., Any], network: Any, rows: Rows) -> np.ndarray:
    count = len(rows.numbers)
    network = jax.device_put(network)
    parts = []
    for start in range(0, count, CHUNK_ROWS):
        chunk = rows.take(np.arange(start, start + CHUNK_ROWS) % count)
        parts.append(np.asarray(function(network, chunk.numbers, chunk.codes), dtype=float))
    return np.concatenate(parts)[:count]


@_jit
def _log_odds(network: Any, numbers: Any, codes: Any) -> Any:
    return network(numbers, codes)


@_jit
def _attention(network: Any, numbers: Any, codes: Any) -> Any:
    return network.with_attention(numbers, codes)[1]


@partial(_jit, static_argnums=0)
def _step(unravel: Any, weights: Any, state: Any, rate: float, numbers: Any, codes: Any, target: Any) -> Any:
    def loss(vector: Any) -> Any:
        return optax.sigmoid_binary_cross_entropy(unravel(vector)(numbers, codes), target).mean()

    updates, state = optax.adamw(rate, weight_decay=WEIGHT_DECAY).update(jax.grad(loss)(weights), state, weights)
    return weights + updates, state
