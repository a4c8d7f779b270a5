"""Exact Shapley values of a sum of decision trees.

A mix of two rows reaches a leaf only if each player on the path passes its tests in one of them. The leaf's value then
goes to the players that only the explained row passes, and is taken from those that only the background row passes.
Rows that fail the same players share the work, so the cost grows with rows plus background and not with their product.
"""

from math import comb
from typing import NamedTuple

import numpy as np
from numba import njit

from smallcohort.explain.game import Game

MOST_PLAYERS = 63  # on one path: each is a bit of an integer


class Trees(NamedTuple):
    """The nodes of all trees, end to end. A row goes left when its value is at most the threshold."""

    roots: np.ndarray
    left: np.ndarray  # negative at a leaf
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    blank_left: np.ndarray  # whether a blank goes left
    value: np.ndarray  # what a leaf adds to the output


def tree_values(trees: Trees, game: Game) -> np.ndarray | None:
    """Values, (rows, players); None if a path tests more than MOST_PLAYERS players."""
    kinds = (np.int64, np.int64, np.int64, np.int64, np.float64, np.bool_, np.float64)
    trees = Trees(*(np.array(part, dtype=kind) for part, kind in zip(trees, kinds, strict=True)))
    depth = _depth(trees.roots, trees.left, trees.right)
    longest = min(depth, game.players)
    if longest > MOST_PLAYERS:
        return None
    # chance[a, b]: that a player comes after a given players and before b others, in a random order.
    sizes = range(longest + 1)
    chance = np.array([[1 / ((a + b + 1) * comb(a + b, a)) for b in sizes] for a in sizes])
    points = np.ascontiguousarray(np.vstack([game.rows, game.background]).T, dtype=float)
    values = np.zeros((game.players, len(game.rows)))
    _descend(trees, points, game.owners.astype(np.int64), depth, chance, values)
    return values.T / len(game.background)


@njit(cache=True)
def _depth(roots: np.ndarray, left: np.ndarray, right: np.ndarray) -> int:
    deepest = 0
    pending = [(root, 0) for root in roots]
    while pending:
        node, depth = pending.pop()
        deepest = max(deepest, depth)
        if left[node] >= 0:
            pending.append((left[node], depth + 1))
            pending.append((right[node], depth + 1))
    return deepest


@njit(cache=True)
def _descend(
    trees: Trees, points: np.ndarray, owners: np.ndarray, depth: int, chance: np.ndarray, values: np.ndarray
) -> None:
    """Visit every node, keeping for each point the set of the path's players whose tests it fails."""
    count, rows = points.shape[1], values.shape[1]
    fails = np.zeros((depth + 1, count), np.int64)
    path = np.zeros(len(chance), np.int64)
    slots = np.full(1 << int(np.log2(count) + 3), -1)
    scratch = np.empty((4, count), np.int64)
    shares = np.empty((len(chance), rows))
    # Each entry: a branch, the side to take, its depth, and the number of players above it.
    pending = [(root, side, 0, 0) for root in trees.roots for side in (False, True) if trees.left[root] >= 0]
    while pending:
        branch, to_left, level, length = pending.pop()
        node = trees.left[branch] if to_left else trees.right[branch]
        if trees.left[node] < 0 and trees.value[node] == 0:
            continue
        column, place = trees.column[branch], 0
        while place < length and path[place] != owners[column]:
            place += 1
        path[place], length = owners[column], max(length, place + 1)

        tested, above, here = points[column], fails[level], fails[level + 1]
        threshold, blank_left = trees.threshold[branch], trees.blank_left[branch]
        for point in range(count):
            goes_left = (tested[point] <= threshold) | (blank_left & np.isnan(tested[point]))
            here[point] = above[point] | (np.int64(goes_left != to_left) << place)
        if trees.left[node] >= 0:
            pending.append((node, False, level + 1, length))
            pending.append((node, True, level + 1, length))
        else:
            _share_leaf(trees.value[node], here, path[:length], chance, values, slots, scratch, shares)


@njit(cache=True)
def _share_leaf(
    value: float,
    fails: np.ndarray,
    path: np.ndarray,
    chance: np.ndarray,
    values: np.ndarray,
    slots: np.ndarray,
    scratch: np.ndarray,
    shares: np.ndarray,
) -> None:
    rows = values.shape[1]
    kind, own, other, copies = scratch[0], scratch[1], scratch[2], scratch[3]
    others = _distinct(fails[rows:], slots, other, kind)
    copies[:others] = 0
    for point in range(len(fails) - rows):
        copies[kind[point]] += 1
    owns = _distinct(fails[:rows], slots, own, kind)

    shares[: len(path), :owns] = 0
    for i in range(owns):
        losers, loss = _size(own[i]), 0.0
        for k in range(others):
            if own[i] & other[k]:
                continue
            gainers, total = _size(other[k]), value * copies[k]
            if losers:
                loss += total * chance[gainers, losers - 1]
            remaining = other[k]
            while remaining:
                shares[_lowest(remaining), i] += total * chance[gainers - 1, losers]
                remaining &= remaining - 1
        remaining = own[i]
        while remaining:
            shares[_lowest(remaining), i] = -loss
            remaining &= remaining - 1
    for place in range(len(path)):
        totals, share = values[path[place]], shares[place]
        for row in range(rows):
            totals[row] += share[np.uint64(kind[row])]


@njit(cache=True)
def _distinct(sets: np.ndarray, slots: np.ndarray, found: np.ndarray, kind: np.ndarray) -> int:
    """Count the distinct sets, listed in `found` and each one's place there in `kind`. `slots` is a hash table."""
    count, last = 0, len(slots) - 1
    for point in range(len(sets)):
        slot = (sets[point] * 0x9E3779B1 >> 16) & last
        while slots[slot] >= 0 and found[slots[slot]] != sets[point]:
            slot = (slot + 1) & last
        if slots[slot] < 0:
            slots[slot], found[count] = count, sets[point]
            count += 1
        kind[point] = slots[slot]
    slots[:] = -1
    return count


@njit(cache=True)
def _size(bits: int) -> int:
    size = 0
    while bits:
        bits &= bits - 1
        size += 1
    return size


@njit(cache=True)
def _lowest(bits: int) -> int:
    return _size((bits & -bits) - 1)
