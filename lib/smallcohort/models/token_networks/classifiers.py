"""The two networks of Zanellati et al. as scikit-learn classifiers: categorical embeddings and the FT-Transformer.

JAX is imported on first use, so that declaring a model whose results are cached costs nothing.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils import check_random_state

from smallcohort.data.encoding import TableEncoder
from smallcohort.errors import InputError, check_count
from smallcohort.models.balanced import BalancedClassifier

VALIDATION_SHARE = 0.2
MOST_DEVIATIONS = 6  # numbers are clipped here, so that a stray value cannot swamp a prediction


class _Network(BalancedClassifier):
    """Trains on 80% of the rows in class-balanced batches, and checks the loss on the other 20%.

    A check follows each epoch, or each 10 steps at least and 400 at most. Training ends after `max_checks`, or after
    `patience` checks in a row that gain less than `tol`. A blank number counts as the training mean; a blank or unseen
    category has an embedding of its own.

    Attributes
    ----------
    validation_losses_ : the balanced log loss at each check. The network with the lowest is kept.
    """

    learning_rate: float
    batch_size: int
    max_checks: int
    patience: int
    tol: float
    random_state: int | None

    def _build(self, numeric: int, text: int, categories: int, random: np.random.Generator) -> Any:
        raise NotImplementedError

    def _encoder(self) -> TableEncoder:
        return TableEncoder(categories="ordinal", impute=None)

    def _learn(self, codes: np.ndarray, target: np.ndarray) -> None:
        from smallcohort.models.token_networks import training

        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        fit, check = _validation_split(target, random)
        self.is_text_ = np.array([levels is not None for levels in self.encoder_.levels_])
        self.scaler_ = TableEncoder(scale="standard").fit(codes[fit])
        sizes = [len(levels) + 1 for levels in self.encoder_.levels_ if levels is not None]
        self.unknown_codes_ = np.cumsum([0, *sizes], dtype=np.int32)[:-1]

        rows = self._rows(codes)
        self.network_, self.validation_losses_ = training.train(
            self._build(rows.numbers.shape[1], len(sizes), max(sum(sizes), 1), random),
            (rows.take(fit), target[fit]),
            (rows.take(check), target[check]),
            random,
            learning_rate=self.learning_rate,
            batch_size=check_count("batch_size", self.batch_size),
            max_checks=check_count("max_checks", self.max_checks),
            patience=check_count("patience", self.patience),
            tol=self.tol,
        )

    def _rows(self, codes: np.ndarray) -> Any:
        from smallcohort.models.token_networks import training

        numbers = self.scaler_.transform(codes)[:, ~self.is_text_].clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        categories = np.nan_to_num(codes[:, self.is_text_] + 1).astype(np.int32) + self.unknown_codes_
        return training.Rows(numbers.astype(np.float32), categories, self.unknown_codes_)

    def _second_class(self, codes: np.ndarray) -> np.ndarray:
        from smallcohort.models.token_networks import training

        rows = self._rows(codes)
        return expit(training.log_odds(self.network_, rows))


class EmbeddingNetwork(_Network):
    """Each text column passes through an embedding of size `embedding`, and numbers through a dense layer."""

    def __init__(
        self,
        width: int = 64,
        embedding: int = 4,
        learning_rate: float = 0.002,
        batch_size: int = 128,
        max_checks: int = 50,
        patience: int = 3,
        tol: float = 0.0005,
        random_state: int | None = None,
    ) -> None:
        self.width = width
        self.embedding = embedding
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_checks = max_checks
        self.patience = patience
        self.tol = tol
        self.random_state = random_state

    def _build(self, numeric: int, text: int, categories: int, random: np.random.Generator) -> Any:
        from smallcohort.models.token_networks import layers

        width, embedding = check_count("width", self.width), check_count("embedding", self.embedding)
        return layers.Embeddings(numeric, text, categories, width, embedding, random)


class FTTransformer(_Network):
    """Each feature becomes a token of size `width`; a class token gathers from them through `blocks` of attention."""

    def __init__(
        self,
        width: int = 32,
        blocks: int = 2,
        heads: int = 2,
        learning_rate: float = 0.002,
        batch_size: int = 128,
        max_checks: int = 50,
        patience: int = 3,
        tol: float = 0.0005,
        random_state: int | None = None,
    ) -> None:
        self.width = width
        self.blocks = blocks
        self.heads = heads
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_checks = max_checks
        self.patience = patience
        self.tol = tol
        self.random_state = random_state

    def attention(self, X: ArrayLike) -> np.ndarray:
        """The share of the class token's attention that goes to each column, (rows, columns), over heads and blocks."""
        from smallcohort.models.token_networks import training

        rows = self._rows(self._encode(X))
        by_token = training.attention(self.network_, rows)
        column_of_token = np.argsort(self.is_text_, kind="stable")
        return by_token[:, np.argsort(column_of_token)] / by_token.sum(axis=1, keepdims=True)

    def _build(self, numeric: int, text: int, categories: int, random: np.random.Generator) -> Any:
        from smallcohort.models.token_networks import layers

        width, blocks, heads = (check_count(name, getattr(self, name)) for name in ("width", "blocks", "heads"))
        if width % heads:
            raise InputError(f"width must be a multiple of heads, and {width} is not a multiple of {heads}.")
        return layers.Transformer(numeric, text, categories, width, blocks, heads, random)


def _validation_split(target: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the rows to fit and to check, with each class split alike."""
    if np.bincount(target).min() < 2:
        raise InputError("A class has only 1 sample, and a network needs one to train on and one to validate on.")
    checked = np.zeros(len(target), bool)
    for label in 0, 1:
        members = random.permutation(np.flatnonzero(target == label))
        checked[members[: max(1, round(VALIDATION_SHARE * len(members)))]] = True
    return np.flatnonzero(~checked), np.flatnonzero(checked)
