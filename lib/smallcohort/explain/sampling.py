"""Shapley values of any function, from its outputs alone: by enumeration, or from sampled orders of the players."""

from collections.abc import Callable, Iterator
from math import comb
from typing import NamedTuple

import numpy as np
from numba import njit

from smallcohort.explain.first_layer import FirstLayer
from smallcohort.explain.game import Game, Output

CELLS_PER_CALL = 1_000_000  # enough to hide a model's overhead
SUMS_PER_CALL = 100_000  # few enough to stay in the processor's cache


class _Steps(NamedTuple):
    """Walks from a background row to an explained row, end to end. Each step switches one player."""

    row: np.ndarray
    start: np.ndarray  # the background row
    player: np.ndarray
    first: np.ndarray  # whether the step begins a walk


def enumerated(output: Output, game: Game) -> np.ndarray:
    """Exact values, (rows, players), from all 2**players coalitions."""
    members = (np.arange(2**game.players)[:, None] >> np.arange(game.players)) & 1 == 1
    from_row = members[:, None, game.owners]
    worth = []
    for batch in _batches(len(game.rows), CELLS_PER_CALL // (len(members) * game.background.size)):
        mixed = np.where(from_row, game.rows[batch, None, None, :], game.background)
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

    def outputs(steps: _Steps) -> np.ndarray:
        return output(_mixed_rows(steps, game.rows, game.background, *_columns_by_player(game)))

    ends = output(np.vstack([game.rows, game.background]))
    return _walk(outputs, game, ends, orders, seed, CELLS_PER_CALL // len(game.owners))


def sampled_by_layer(layer: FirstLayer, game: Game, ends: np.ndarray, orders: int, seed: int) -> np.ndarray:
    """The same values, faster. `ends` is the model's own output for the rows, then the background."""
    weights, columns = np.ascontiguousarray(layer.weights, dtype=float), _columns_by_player(game)
    own, other = game.rows @ weights + layer.biases, game.background @ weights + layer.biases

    def outputs(steps: _Steps) -> np.ndarray:
        return layer.rest(_mixed_sums(steps, game.rows, game.background, *columns, weights, own, other))

    return _walk(outputs, game, ends, orders, seed, SUMS_PER_CALL // weights.shape[1])


def _batches(count: int, size: int) -> Iterator[slice]:
    size = max(1, size)
    return (slice(start, start + size) for start in range(0, count, size))


def _columns_by_player(game: Game) -> tuple[np.ndarray, np.ndarray]:
    """Player p owns `columns[edges[p] : edges[p + 1]]`."""
    columns = np.argsort(game.owners, kind="stable")
    return columns, np.searchsorted(game.owners[columns], np.arange(game.players + 1))


def _walk(
    outputs: Callable[[_Steps], np.ndarray], game: Game, ends: np.ndarray, orders: int, seed: int, per_call: int
) -> np.ndarray:
    """`outputs` gives two numbers a step: with the players so far from the explained row, and with all the others."""
    starts = np.repeat(np.arange(len(game.background)), orders)
    turns = np.random.default_rng(seed).permuted(np.tile(np.arange(game.players), (len(starts), 1)), axis=1)
    values = np.zeros((len(game.rows), game.players))
    for batch in _batches(len(game.rows), per_call // turns.size):
        rows = game.rows[batch, None]
        agree = (rows == game.background) | (np.isnan(rows) & np.isnan(game.background))
        steps = _Steps(*_plan(game.by_player(~agree) > 0, batch.start, starts, turns))
        if len(steps.row):
            _credit(steps, outputs(steps), ends[steps.row] - ends[len(game.rows) + steps.start], values)
    return values / (2 * len(starts))


@njit(cache=True)
def _plan(differs: np.ndarray, first_row: int, starts: np.ndarray, turns: np.ndarray) -> tuple[np.ndarray, ...]:
    steps, count = np.empty((4, len(differs) * turns.size), np.int64), 0
    for row in range(len(differs)):
        for walk, start in enumerate(starts):
            began = count
            for player in turns[walk]:
                steps[0, count], steps[1, count], steps[2, count] = first_row + row, start, player
                steps[3, count] = count == began
                count += differs[row, start, player]
    return steps[0, :count], steps[1, :count], steps[2, :count], steps[3, :count]


@njit(cache=True)
def _credit(steps: _Steps, outputs: np.ndarray, whole: np.ndarray, values: np.ndarray) -> None:
    """The reverse order passes through the complements of the forward order's coalitions, so one gap serves both.

    Each walk's gap runs from -whole to whole, the difference between its two rows' outputs.
    """
    before = 0.0
    for step in range(len(whole)):
        if steps.first[step]:
            before = -whole[step]
        last = step + 1 == len(whole) or steps.first[step + 1]
        gap = whole[step] if last else outputs[2 * step] - outputs[2 * step + 1]
        values[steps.row[step], steps.player[step]] += gap - before
        before = gap


@njit(cache=True)
def _mixed_rows(
    steps: _Steps, rows: np.ndarray, background: np.ndarray, columns: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    width = rows.shape[1]
    mixed = np.empty((2 * len(steps.row), width))
    forward, backward = np.empty(width), np.empty(width)
    for step, player in enumerate(steps.player):
        if steps.first[step]:
            for column in range(width):
                forward[column], backward[column] = background[steps.start[step], column], rows[steps.row[step], column]
        for position in range(edges[player], edges[player + 1]):
            column = columns[position]
            forward[column], backward[column] = backward[column], forward[column]
        for column in range(width):
            mixed[2 * step, column], mixed[2 * step + 1, column] = forward[column], backward[column]
    return mixed


@njit(cache=True)
def _mixed_sums(
    steps: _Steps,
    rows: np.ndarray,
    background: np.ndarray,
    columns: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
) -> np.ndarray:
    """The first layer's sums for each of `_mixed_rows`, given those of the rows (`own`) and the background."""
    width = weights.shape[1]
    mixed, moved = np.empty((2 * len(steps.row), width)), np.empty(width)
    for step, player in enumerate(steps.player):
        row, start = steps.row[step], steps.start[step]
        if steps.first[step]:
            moved[:] = 0
        for position in range(edges[player], edges[player + 1]):
            column = columns[position]
            change = rows[row, column] - background[start, column]
            for unit in range(width):
                moved[unit] += change * weights[column, unit]
        for unit in range(width):
            mixed[2 * step, unit] = other[start, unit] + moved[unit]
        for unit in range(width):
            mixed[2 * step + 1, unit] = own[row, unit] - moved[unit]
    return mixed
