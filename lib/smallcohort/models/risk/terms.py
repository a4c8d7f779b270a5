"""The terms of RiskModel's additive member: a few simple shapes for each column, most of which it will not need."""

from enum import IntEnum

import numpy as np
from scipy.special import ndtri

MAX_LEVELS = 50  # a text column's rarer categories get no term
# Time and memory grow with the square of the terms, so a very wide table gets fewer for each column.
MAX_CATEGORY_TERMS = 1000
MAX_COLUMNS_WITH_SHAPES = 200
MAX_KNOTS = 256
MAX_PAIRED = 16
MARK_VALUES = 8  # a number with this many values may be a mark
OUTLIER = 3.0  # standard deviations
FLOOR_SHARE = 0.03  # a column's lowest value gets a step when this share of rows has it, as a zero often does
YES_NO_UNIT = 0.5  # a fixed unit, so that a rare category is shrunk more than a common one
LEAST_SHAPE_UNIT = 0.2
SAMPLE_ROWS = 20_000  # enough to centre and scale the terms
FLAT = (np.zeros(1), np.zeros(1))


class Family(IntEnum):
    """The kinds of term. Each learns its own share of large effects."""

    TREND = 0  # a number, a yes or no, or whether a cell is blank
    SHAPE = 1  # a bend at a column's mean, or a step at its lowest value
    CATEGORY = 2
    PAIR = 3  # the product of two trends
    COMMON = 4  # sums that let many weak signs count as one: see `Terms._sums`


class Terms:
    """Learns the terms from `codes`: one number for each cell, with categories numbered and blanks as NaN.

    A blank's trend is estimated from the student's other columns, so a missed test is not read as an average mark.
    """

    def __init__(
        self,
        codes: np.ndarray,
        is_text: list[bool],
        target: np.ndarray,
        random: np.random.Generator,
        weights: np.ndarray | None = None,
    ) -> None:
        self._read_columns(codes, is_text)
        rows = random.permutation(len(codes))[:SAMPLE_ROWS]
        sample = codes[rows]
        trends = self._trends(sample)
        covariance = trends.T @ trends / len(rows)
        self.from_others = _regress_on_others(covariance, len(rows))
        self.paired = _strongest(trends, target[rows])
        self.left, self.right = (self.paired[side] for side in np.triu_indices(len(self.paired), 1))
        self._standardise_shapes(sample, trends)

        self.sums = self._sums(covariance, self._single_terms(sample))
        self.centre = np.zeros(1)  # `expand` subtracts it
        self.centre = np.average(self.expand(sample), axis=0, weights=None if weights is None else weights[rows])
        self.families = np.repeat(
            [Family.TREND, Family.SHAPE, Family.TREND, Family.CATEGORY, Family.PAIR, Family.COMMON],
            [len(is_text), len(self.shaped), len(self.gappy), len(self.nominal), len(self.left), len(self.sums.T)],
        )
        self.is_plain = self.families == Family.TREND
        self.is_plain[len(self.sums) + 1 :] = True  # the counts of blanks and zeros
        self.is_mark = np.pad(self.many_valued, (0, len(self.families) - len(is_text)))

    def expand(self, codes: np.ndarray) -> np.ndarray:
        """The centred terms: (rows, terms)."""
        terms = self._single_terms(codes, spare=self.sums.shape[1])
        terms[:, len(self.sums) :] = (self.sums.T @ terms.T[: len(self.sums)]).T
        terms -= self.centre
        return terms

    def _sums(self, covariance: np.ndarray, single: np.ndarray) -> np.ndarray:
        """Weights, (single terms, sums), for the trends' first principal component and a row's blanks and zeros."""
        columns, shaped = len(covariance), len(self.shaped)
        common, blanks, zeros = weights = np.zeros((3, single.shape[1]))
        common[:columns] = np.linalg.eigh(covariance)[1][:, -1]
        blanks[columns + shaped :][: len(self.gappy)] = len(self.gappy) > 1
        steps = len(self.bent) + np.flatnonzero((self.floors == 0) & self.many_valued[self.stepped])
        if len(steps) > 1:  # a step is its term, with the trend that was taken out of it put back
            zeros[columns + steps], zeros[self.shaped[steps]] = self.shape_unit[steps], self.shape_slope[steps]
        spread = (single @ weights.T).std(axis=0)
        return (weights.T / np.maximum(spread, 1e-6))[:, spread > 1e-6]

    def _single_terms(self, codes: np.ndarray, spare: int = 0) -> np.ndarray:
        codes = np.asfortranarray(codes)  # with every block stored column by column, stacking them is a plain copy
        trends, blank = self._trends(codes), np.isnan(codes)
        filled = trends + blank * (self.from_others.T @ trends.T).T
        shapes = self._shapes(codes, trends) - self.shape_mean - self.shape_slope * trends[:, self.shaped]
        bounded = np.tanh(trends[:, self.paired])
        blocks = [
            filled,
            shapes / self.shape_unit * ~blank[:, self.shaped],
            blank[:, self.gappy] / YES_NO_UNIT,
            (codes[:, self.nominal] == self.levels) * (1 / YES_NO_UNIT),
            *(2 * bounded[:, [first]] * bounded[:, first + 1 :] for first in range(len(self.paired))),
            np.empty((len(codes), spare), order="F"),
        ]
        return np.vstack([block.T for block in blocks]).T

    def effects(self, codes: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """`expand(codes) @ coefficients`, split by column: (rows, columns)."""
        columns = np.eye(codes.shape[1])
        single = columns[np.concatenate([self.shaped, self.gappy, self.nominal])]
        shares = np.vstack([columns, single, (columns[self.left] + columns[self.right]) / 2])
        count = len(self.sums)
        weights = coefficients[:count] + self.sums @ coefficients[count:]
        effects = self.expand(codes)[:, :count] @ (weights[:, None] * shares)

        # The estimate for a blank is credited to the columns that it came from.
        trends, through_blanks = self._trends(codes), np.isnan(codes) * weights[: len(columns)]
        return effects - through_blanks * (trends @ self.from_others) + trends * (through_blanks @ self.from_others.T)

    def _read_columns(self, codes: np.ndarray, is_text: list[bool]) -> None:
        self.curves: list[tuple[np.ndarray, np.ndarray]] = []
        bent, stepped, floors, nominal, levels = [], [], [], [], []
        most_levels = np.clip(MAX_CATEGORY_TERMS // max(1, sum(is_text)), 1, MAX_LEVELS)
        for source, column in enumerate(codes.T):
            values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
            if is_text[source] and len(values) > 2:
                frequent = np.argsort(-counts, kind="stable")[: min(most_levels, (counts > 1).sum())]
                nominal += [source] * len(frequent)
                levels += list(values[frequent])
                self.curves.append(FLAT)
                continue
            self.curves.append(_trend_curve(values, counts))
            if len(is_text) > MAX_COLUMNS_WITH_SHAPES:
                continue
            if len(values) > 3:
                bent.append(source)
            if len(values) > 2 and counts[0] > max(1, FLOOR_SHARE * len(column)):
                stepped.append(source)
                floors.append(values[0])
        self.bent, self.stepped, self.nominal = (np.array(found, dtype=int) for found in (bent, stepped, nominal))
        self.floors, self.levels = np.array(floors), np.array(levels)
        self.many_valued = np.array([len(knots) >= MARK_VALUES for knots, _ in self.curves])
        self.shaped = np.concatenate([self.bent, self.stepped])
        self.gappy = np.flatnonzero(np.isnan(codes).sum(axis=0) > 1)

    def _trends(self, codes: np.ndarray) -> np.ndarray:
        trends = np.zeros(codes.shape, order="F")
        for place, curve in enumerate(self.curves):
            if len(curve[0]) > 1:
                trends[:, place] = np.interp(codes[:, place], *curve)
        trends[np.isnan(trends)] = 0
        return trends

    def _shapes(self, codes: np.ndarray, trends: np.ndarray) -> np.ndarray:
        return np.vstack([np.abs(trends[:, self.bent]).T, (codes[:, self.stepped] <= self.floors).T]).T

    def _standardise_shapes(self, codes: np.ndarray, trends: np.ndarray) -> None:
        """Take each column's trend out of its shapes, so that a straight line needs no shape."""
        present, own = ~np.isnan(codes[:, self.shaped]), trends[:, self.shaped]
        shapes, counts = self._shapes(codes, trends), np.maximum(present.sum(axis=0), 1)
        self.shape_mean = shapes.sum(axis=0) / counts
        self.shape_slope = (shapes * own).sum(axis=0) / counts
        remainder = (shapes - self.shape_mean - self.shape_slope * own) * present
        self.shape_unit = np.maximum(remainder.std(axis=0), LEAST_SHAPE_UNIT)


def normal_scores(counts: np.ndarray) -> np.ndarray:
    """The normal quantile at the middle rank of each distinct value, from how often each occurs, in order."""
    return ndtri((np.cumsum(counts) - counts / 2) / counts.sum())


def _trend_curve(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Knots and heights of a rising curve with mean 0: half the values themselves and half their ranks."""
    if len(values) < 2:
        return FLAT
    if len(values) == 2:
        return values, (np.arange(2) - counts[1] / counts.sum()) / YES_NO_UNIT
    heights = _standard(np.clip(_standard(values, counts), -OUTLIER, OUTLIER) + normal_scores(counts), counts)
    knots = np.linspace(0, len(values) - 1, min(len(values), MAX_KNOTS)).round().astype(int)
    return values[knots], heights[knots]


def _standard(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    shares = counts / counts.sum()
    centred = values - shares @ values
    return centred / np.sqrt(shares @ centred**2)


def _regress_on_others(covariance: np.ndarray, n_rows: int) -> np.ndarray:
    """Column j holds the ridge coefficients that estimate trend j from the other trends."""
    identity = np.eye(len(covariance))
    precision = np.linalg.inv(covariance + identity * (0.05 + len(covariance) / n_rows))
    return identity - precision / np.diag(precision)


def _strongest(trends: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The trends that say most on their own. They make no pair for 100 rows, and 6 for 400."""
    strength = np.abs(target @ trends)
    affordable = max(0, int(np.sqrt(len(target)) / 3) - 2)
    count = min(MAX_PAIRED, affordable, int(np.count_nonzero(strength)))
    return np.argsort(-strength, kind="stable")[:count]
