"""One round of Boruta: a forest on the features and their shuffled copies, and the importance of each."""

import numpy as np
import pandas as pd

from smallcohort.errors import InputError
from smallcohort.models.forest.estimators import count_units
from smallcohort.models.forest.kernels import MAX_BINS
from smallcohort.models.forest.trees import Bins, Trees, grow_trees, tree_seeds

MIN_LEAF, ROWS_PER_LEAF_STEP = 5, 30  # leaves of five rows steady the importances; a tiny table gets smaller ones
SPREAD_SHUFFLES, PRIOR_USES = 5, 20  # the prior keeps a column that is hardly ever used from scoring high by luck
ORDERED_BINS = 32  # finer cuts find no more, and searching them is most of a tree's cost
TEST_TREES, TEST_SHUFFLES = 100, 39
OBVIOUS_AFTER, OBVIOUS_RATIO = 10, 2  # twice the best of ten shuffles needs no more of them


def code_column(column: pd.Series) -> tuple[np.ndarray, bool]:
    """A column as codes from 0 to at most 255, and whether their order means anything. Blank is a value of its own."""
    column = column.infer_objects()
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        column = column.cat.codes
    elif pd.api.types.is_datetime64_any_dtype(column):
        column = column.rank()
    if not pd.api.types.is_numeric_dtype(column):
        levels = pd.factorize(column.astype("str"), use_na_sentinel=False)[0]
        commonest_first = np.argsort(-np.bincount(levels), kind="stable")
        return np.minimum(np.argsort(commonest_first)[levels], MAX_BINS - 1), False

    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    if np.isinf(values).any():
        raise InputError(f"Column {column.name!r} holds an infinite value.")
    ranks = pd.Series(values).rank(method="dense").fillna(0).to_numpy()
    if ranks.max() > ORDERED_BINS:  # quantiles, with blanks kept apart at 0
        ranks = np.ceil(pd.Series(values).rank(pct=True).fillna(0).to_numpy() * ORDERED_BINS)
    return np.unique(ranks, return_inverse=True)[1], True


class ShadowForest:
    """A table that is coded once, from which each round's forest is grown."""

    def __init__(
        self,
        table: pd.DataFrame,
        targets: np.ndarray,
        units: np.ndarray,
        max_depth: int | None,
        random: np.random.RandomState,
    ) -> None:
        codes, ordered = zip(*(code_column(column) for _, column in table.items()), strict=True)
        self.codes = np.array(codes, dtype=np.uint8)
        self.counts = self.codes.max(axis=1).astype(np.int64) + 1
        self.nominal = np.flatnonzero(~np.array(ordered) & (self.counts > 2))
        self.targets, self.units, self.max_depth, self.random = targets, units, max_depth, random
        self.every, self.none = np.arange(len(codes)), np.arange(0)
        self.spread = self._chance_spread()

    def finds_signal(self) -> bool:
        """Whether the best feature outdoes the best of each of 39 shuffled tables (p = 0.025)."""
        real, by_chance = self.importances(self.every, self.none, TEST_TREES).max(), 0.0
        for done in range(1, TEST_SHUFFLES + 1):
            by_chance = max(by_chance, self.importances(self.none, self.every, TEST_TREES).max())
            if by_chance >= real:
                return False
            if done >= OBVIOUS_AFTER and real > OBVIOUS_RATIO * by_chance:
                break
        return True

    def importances(self, active: np.ndarray, shadowed: np.ndarray, n_trees: int) -> np.ndarray:
        """The importance of each column in `active`, then of a shadow of each column in `shadowed`."""
        trees, codes = self._grow(active, shadowed, n_trees)
        rows = np.ascontiguousarray(codes.T, dtype=np.float64)
        scores = trees.permutation_importance(rows, self.targets, np.arange(len(codes)))
        return scores / self.spread[np.concatenate([active, shadowed])]

    def _chance_spread(self) -> np.ndarray:
        """How widely each column's importance spreads by chance alone, relative to the widest.

        A many-valued column offers more cuts, so more trees use it even when it is shuffled, and its importance spreads
        with the square root of their number. Dividing by that puts all columns on one scale.
        """
        uses = np.full(len(self.codes), PRIOR_USES)
        for _ in range(SPREAD_SHUFFLES):
            trees, _codes = self._grow(self.none, self.every, TEST_TREES)
            tree, splits = np.repeat(np.arange(len(trees)), np.diff(trees.starts)), trees.feature >= 0
            used = np.zeros((len(trees), len(uses)), dtype=bool)
            used[tree[splits], trees.feature[splits]] = True
            uses += used.sum(axis=0)
        return np.sqrt(uses / uses.max())

    def _grow(self, active: np.ndarray, shadowed: np.ndarray, n_trees: int) -> tuple[Trees, np.ndarray]:
        codes = self.codes.copy()
        for column in self.nominal:  # a new order of the categories in each round: one feature, and no favoured order
            codes[column] = self.random.permutation(self.counts[column])[codes[column]]
        # Whole rows are shuffled, so the shadows are as correlated with each other as the features are.
        copies = np.split(shadowed, range(len(codes), len(shadowed), len(codes)))
        codes = np.vstack([codes[active], *(codes[copy][:, self._shuffled_rows()] for copy in copies)])
        ranges = np.tile(np.arange(MAX_BINS, dtype=np.float64)[:, None], (len(codes), 1, 2))
        trees = grow_trees(
            Bins(np.ascontiguousarray(codes.T), self.counts[np.concatenate([active, shadowed])], ranges),
            self.targets,
            tree_seeds(self.random, n_trees),
            draws=count_units(self.units, len(self.targets)),
            min_leaf=min(MIN_LEAF, 1 + len(self.targets) // ROWS_PER_LEAF_STEP),
            max_depth=self.max_depth,
            max_features=int(np.sqrt(len(codes))),
            units=self.units,
        )
        return trees, codes

    def _shuffled_rows(self) -> np.ndarray:
        """A permutation of the rows. Groups move as blocks, so that a shadow is as alike within one as its feature."""
        if not len(self.units):
            return self.random.permutation(len(self.targets))
        donors = np.empty(len(self.units), dtype=np.int64)
        new_places = self.random.permutation(self.units.max() + 1)
        donors[np.argsort(self.units, kind="stable")] = np.argsort(new_places[self.units], kind="stable")
        return donors
