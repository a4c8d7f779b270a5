"""A network split after its first weighted sums, so that changing one player only updates those sums."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from smallcohort.explain.game import Output
from smallcohort.models.dense import DenseClassifier


@dataclass(frozen=True)
class FirstLayer:
    """The model's output is `rest(X @ weights + biases)`. `rest` may overwrite its argument."""

    weights: np.ndarray  # (columns, sums)
    biases: np.ndarray
    rest: Output


def hidden_sums(model: DenseClassifier) -> FirstLayer | None:
    """A ReLU network with a softmax output; None for the other kinds."""
    if model.activation != "relu" or model.loss == "linear_squared" or not model.hidden:
        return None
    first, *later = zip(model.coefs_, model.intercepts_, strict=True)

    def rest(sums: np.ndarray) -> np.ndarray:
        for weights, biases in later:
            sums = np.maximum(sums, 0, out=sums) @ weights
            sums += biases
        return expit(sums[:, 1] - sums[:, 0])

    return FirstLayer(first[0], first[1], rest)
