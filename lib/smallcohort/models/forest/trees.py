"""A forest as flat arrays: binning the features, growing the trees and walking them, with no input checks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smallcohort.models.forest import kernels

NODES_PER_BATCH = 1_000_000
UNGROUPED = np.empty(0, np.int64)


class Bins(NamedTuple):
    """Features cut into at most 256 ordered bins."""

    codes: np.ndarray  # (rows, features): the bin of each value
    counts: np.ndarray  # (features,): how many bins are in use
    ranges: np.ndarray  # (features, 256, 2): the least and the greatest value in each bin


def bin_features(X: np.ndarray) -> Bins:
    """Give each distinct value its own bin; where there are over 256, cut at quantiles and at equal steps."""
    n_rows, n_features = X.shape
    codes = np.empty((n_features, n_rows), np.uint8)
    counts = np.empty(n_features, np.int64)
    ranges = np.zeros((n_features, kernels.MAX_BINS, 2))
    is_last = np.ones(n_rows, bool)
    for j, column in enumerate(map(np.ascontiguousarray, X.T)):
        ordered = np.sort(column)
        is_last[:-1] = ordered[:-1] != ordered[1:]
        values = lowest = highest = ordered[is_last]
        if len(values) > kernels.MAX_BINS:
            # Quantiles alone would lump a long tail into one bin.
            quantiles = np.searchsorted(np.flatnonzero(is_last) + 1, np.linspace(0, n_rows, 193)[1:])
            steps = np.searchsorted(values, np.linspace(values[0], values[-1], 64), side="right") - 1
            ends = np.union1d(quantiles, steps)
            lowest, highest = values[np.append(0, ends[:-1] + 1)], values[ends]
        codes[j], counts[j] = highest.searchsorted(column), len(highest)
        ranges[j, : len(highest), 0], ranges[j, : len(highest), 1] = lowest, highest
    return Bins(codes.T.copy(), counts, ranges)


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees, end to end. Tree t is `nodes(t)`, and its root comes first.

    A row goes left when `x[feature] <= threshold`. Children are numbered from their own tree's root, so a slice of
    each array is one tree in scikit-learn's layout. At a leaf, `feature`, `left` and `right` are -1.
    """

    starts: np.ndarray  # (trees + 1,): where each tree begins
    feature: np.ndarray  # (nodes,)
    threshold: np.ndarray  # (nodes,)
    left: np.ndarray  # (nodes,)
    value: np.ndarray  # (nodes, outputs): class shares, or the mean in one column; inner nodes have one too
    weight: np.ndarray  # (nodes,): bootstrap draws that reach the node
    gain: np.ndarray  # (nodes,): the split's fall in impurity, times `weight`
    seeds: np.ndarray  # (trees,): each tree's sample is drawn again from its seed, and never stored
    draws: int  # size of each bootstrap sample
    units: np.ndarray  # (rows,): rows with one number were drawn together; or empty

    def __len__(self) -> int:
        return len(self.seeds)

    @property
    def right(self) -> np.ndarray:
        """The right child of each node, which is stored just after the left."""
        return np.where(self.left == kernels.LEAF, kernels.LEAF, self.left + 1)

    def nodes(self, tree: int) -> slice:
        """The part of each node array that belongs to one tree."""
        return slice(self.starts[tree], self.starts[tree + 1])

    def means(self, X: np.ndarray, tree_counts: list[int], out_of_bag: bool = False) -> list[np.ndarray]:
        """The mean leaf value, (rows, outputs), over the first n trees, for each n in ascending `tree_counts`.

        Out of bag, `X` is the training rows, and a row that every tree drew gets the mean of the roots.
        """
        sums, votes = np.zeros((len(X), self.value.shape[1])), np.zeros(len(X))
        sample = (self.draws, self.units) if out_of_bag else (0, UNGROUPED)
        means = []
        for start, stop in zip([0, *tree_counts], tree_counts, strict=False):
            walk = (self.starts[start:stop], self.feature, self.threshold, self.left, self.value)
            kernels.add_leaves(X, *walk, self.seeds[start:stop], *sample, sums, votes)
            mean = sums / np.maximum(votes, 1)[:, None]
            mean[votes == 0] = self.value[self.starts[:stop]].mean(axis=0)
            means.append(mean)
        return means

    def permutation_importance(self, X: np.ndarray, targets: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """For each source, the rise in out-of-bag squared error when its columns are permuted: mean / SD over trees."""
        rises = np.zeros((len(self), sources.max() + 1))
        walk = (self.starts[:-1], self.feature, self.threshold, self.left, self.value)
        samples = (self.seeds, self.draws, self.units)
        kernels.add_permutation_losses(X, targets, sources.astype(np.uint64), *walk, *samples, rises)
        spread = rises.std(axis=0)
        return np.divide(rises.mean(axis=0), spread, out=np.zeros_like(spread), where=spread > 0)


def tree_seeds(random: np.random.RandomState, n_trees: int) -> np.ndarray:
    """One seed for each tree. Asking for more trees leaves the first seeds as they were."""
    return random.randint(0, 2**64, n_trees, dtype=np.uint64)


def grow_trees(
    bins: Bins,
    targets: np.ndarray,
    seeds: np.ndarray,
    *,
    draws: int,
    min_leaf: int,
    max_depth: int | None,
    max_features: int,
    units: np.ndarray = UNGROUPED,
) -> Trees:
    """Grow one tree for each seed. `targets` is (rows, outputs): one-hot classes, or numbers in one column."""
    n_rows, n_outputs = targets.shape
    centre = targets.mean() if n_outputs == 1 else 0.0  # sums of squares lose precision far from zero
    channel, amount = targets.argmax(axis=1).astype(np.uint64), targets.sum(axis=1) - centre
    depth = n_rows if max_depth is None else int(max_depth)
    most_rows = n_rows if len(units) else min(n_rows, draws)
    most_nodes = 2 * max(1, min(most_rows // min_leaf, 2 ** min(depth, 32)))
    per_batch = max(1, NODES_PER_BATCH // (most_nodes * n_outputs))

    batches = []
    for start in range(0, len(seeds), per_batch):
        batch = seeds[start : start + per_batch]
        sizes, room = np.empty(len(batch), np.int64), len(batch) * most_nodes
        feature, left, value = np.empty(room, np.int32), np.empty(room, np.int32), np.empty((room, n_outputs))
        nodes = (feature, np.empty(room), left, value, np.empty(room), np.empty(room))
        kernels.grow(*bins, channel, amount, batch, draws, units, min_leaf, depth, max_features, sizes, *nodes)
        batches.append([sizes, *(array[: sizes.sum()].copy() for array in nodes)])

    sizes, feature, threshold, left, value, weight, gain = map(np.concatenate, zip(*batches, strict=True))
    value += centre
    return Trees(np.append(0, np.cumsum(sizes)), feature, threshold, left, value, weight, gain, seeds, draws, units)
