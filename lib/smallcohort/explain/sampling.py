"""Shapley values of any function, from its outputs alone: by enumeration, or from sampled orders of the players."""

from math import comb

import numpy as np
from numba import njit

from smallcohort.explain.game import Game, Output

CELLS_PER_CALL = 1_000_000  # enough to hide a model's overhead, few enough to stay in the processor's cache


def enumerated(output: Output, game: Game) -> np.ndarray:
    """Exact values, (rows, players), from all 2**players coalitions."""
    members = (np.arange(2**game.players)[:, None] >> np.arange(game.players)) & 1 == 1
    from_row = members[:, None, game.owners]
    worth = []
    for rows in _batches(game.rows, len(members) * game.background.size):
        mixed = np.where(from_row, rows[:, None, None, :], game.background)
        worth.append(output(mixed.reshape(-1, mixed.shape[-1])).reshape(mixed.shape[:3]).mean(axis=2))
    others = members.sum(axis=1, keepdims=True) - members
    chance = np.array([1 / (game.players * comb(game.players - 1, size)) for size in range(game.players)])
    return np.vstack(worth) @ np.where(members, chance[others], -chance[others])


def sampled(output: Output, game: Game, orders: int, seed: int) -> np.ndarray:
    """Unbiased values, (rows, players), that add up exactly.

    Each background row is turned into the explained row one player at a time, in `orders` random orders and in their
    reverses, which cancels the error from every interaction of two players. Players on which the two rows agree cost
    nothing. All rows share the orders, so a row's values do not depend on which other rows are explained.
    """
    starts = np.repeat(game.background, orders, axis=0)
    turns = np.random.default_rng(seed).permuted(np.tile(np.arange(game.players), (len(starts), 1)), axis=1)
    batches = _batches(game.rows, game.players * starts.size)
    return np.vstack([_walk(output, game, rows, starts, turns) for rows in batches])


def _batches(rows: np.ndarray, cells_per_row: int) -> list[np.ndarray]:
    size = max(1, CELLS_PER_CALL // cells_per_row)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _walk(output: Output, game: Game, rows: np.ndarray, starts: np.ndarray, turns: np.ndarray) -> np.ndarray:
    agree = (rows[:, None] == starts) | (np.isnan(rows)[:, None] & np.isnan(starts))
    differs = game.by_player(~agree) > 0
    row, start, turn = np.nonzero(np.take_along_axis(differs, turns[None], axis=2))
    if not len(row):
        return np.zeros((len(rows), game.players))
    player = turns[start, turn]
    first = np.diff(row * len(starts) + start, prepend=-1) > 0
    columns = np.argsort(game.owners, kind="stable")
    edges = np.searchsorted(game.owners[columns], np.arange(game.players + 1))
    mixed = _steps(rows, starts, row, start, player, first, columns, edges)

    # The reverse order passes through the complements of the forward order's coalitions, so one gap serves both.
    outputs = output(mixed)
    gap = outputs[0::2] - outputs[1::2]
    before = np.roll(gap, 1)
    before[first] = -gap[np.roll(first, -1)]
    totals = np.bincount(row * game.players + player, gap - before, minlength=len(rows) * game.players)
    return totals.reshape(len(rows), game.players) / (2 * len(starts))


@njit(cache=True)
def _steps(
    rows: np.ndarray,
    starts: np.ndarray,
    row: np.ndarray,
    start: np.ndarray,
    player: np.ndarray,
    first: np.ndarray,
    columns: np.ndarray,
    edges: np.ndarray,
) -> np.ndarray:
    """For each step, the background row with the players so far taken from the explained row, then its complement."""
    width = rows.shape[1]
    mixed = np.empty((2 * len(row), width))
    forward, backward = np.empty(width), np.empty(width)
    for step in range(len(row)):
        if first[step]:
            for column in range(width):
                forward[column], backward[column] = starts[start[step], column], rows[row[step], column]
        for position in range(edges[player[step]], edges[player[step] + 1]):
            column = columns[position]
            forward[column], backward[column] = backward[column], forward[column]
        for column in range(width):
            mixed[2 * step, column], mixed[2 * step + 1, column] = forward[column], backward[column]
    return mixed
