"""The terms of RiskModel's additive member: a few simple shapes for each column, most of which it will not need."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

TREND, SHAPE, CATEGORY, COMMON = range(4)  # families of terms; each learns its own share of large effects

MAX_LEVELS = 50
MAX_KNOTS = 256
OUTLIER = 3.0  # standard deviations
FLOOR_SHARE = 0.03  # a column's lowest value gets its own term when this share of rows has it, as a zero often does
YES_NO_UNIT = 0.5  # a fixed unit, so that a rare category is shrunk more than a common one
LEAST_SHAPE_UNIT = 0.2
SAMPLE_ROWS = 20_000  # enough to centre and scale the terms


class Flag(NamedTuple):
    """A term that is 1 where a column has one value. Blanks have the value infinity."""

    source: int
    value: float
    family: int


class Terms:
    """Learn the terms from `codes`: one number for each cell, with categories numbered and blanks as NaN.

    A numeric column gets a trend, a bend at its median and a step at its lowest value; a text column gets one term
    for each category; any column with blanks gets a term for them. The last term is what the trends have in common
    (their first principal component), which lets many weak, related marks count as one.
    """

    def __init__(self, codes: np.ndarray, is_text: list[bool], random: np.random.Generator) -> None:
        self.curves: list[tuple[np.ndarray, np.ndarray]] = []
        flags, bent = [], []
        for source, column in enumerate(codes.T):
            values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
            nominal = is_text[source] and len(values) > 2
            self.curves.append(_FLAT if nominal else _trend_curve(values, counts))
            if nominal:
                frequent = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
                flags += [Flag(source, values[level], CATEGORY) for level in frequent if counts[level] > 1]
            elif len(values) > 2 and counts[0] > max(1, FLOOR_SHARE * len(column)):
                flags.append(Flag(source, values[0], SHAPE))
            if not nominal and len(values) > 3:
                bent.append(source)
            if 0 < counts.sum() < len(column):
                flags.append(Flag(source, np.inf, TREND))

        self.flag_sources = np.array([flag.source for flag in flags], dtype=int)
        self.flag_values = np.array([flag.value for flag in flags])
        self.bent = np.array(bent, dtype=int)
        self.sources = np.concatenate([np.arange(codes.shape[1]), self.bent, self.flag_sources])
        self.families = np.array([TREND] * codes.shape[1] + [SHAPE] * len(bent) + [flag.family for flag in flags])
        self._standardise(codes[random.permutation(len(codes))[:SAMPLE_ROWS]])

    def expand(self, codes: np.ndarray) -> np.ndarray:
        """The centred terms, (rows, terms). `sources` has each term's column."""
        terms = self._raw(codes)
        terms -= self.centre + self.slope * terms[:, self.sources]
        return terms / self.unit

    def _trends(self, codes: np.ndarray) -> np.ndarray:
        trends = [np.interp(column, *curve) for column, curve in zip(codes.T, self.curves, strict=True)]
        return np.where(np.isnan(codes), 0.0, np.transpose(trends))

    def _raw(self, codes: np.ndarray) -> np.ndarray:
        trends = self._trends(codes)
        flagged = np.nan_to_num(codes[:, self.flag_sources], nan=np.inf) == self.flag_values
        return np.hstack([trends, np.abs(trends[:, self.bent]), flagged])

    def _standardise(self, codes: np.ndarray) -> None:
        """Take each column's trend out of its shapes, so that a straight line needs no shape."""
        terms = self._raw(codes)
        self.centre = terms.mean(axis=0)
        terms -= self.centre
        trends, is_shape = terms[:, self.sources], self.families == SHAPE
        self.slope = is_shape * (terms * trends).mean(axis=0) / np.maximum(trends.var(axis=0), 1e-12)
        self.centre -= self.slope * self.centre[self.sources]
        self.unit = np.where(is_shape, np.maximum((terms - self.slope * trends).std(axis=0), LEAST_SHAPE_UNIT), 1.0)
        self.unit[len(self.curves) + len(self.bent) :][~is_shape[len(self.curves) + len(self.bent) :]] = YES_NO_UNIT


_FLAT = (np.zeros(1), np.zeros(1))


def normal_scores(counts: np.ndarray) -> np.ndarray:
    """The normal quantile at the middle rank of each distinct value, from how often each occurs, in order."""
    return ndtri((np.cumsum(counts) - counts / 2) / counts.sum())


def _trend_curve(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Knots and heights of a rising curve with mean 0: half the values themselves and half their ranks."""
    if len(values) < 2:
        return _FLAT
    if len(values) == 2:
        return values, (np.arange(2) - counts[1] / counts.sum()) / YES_NO_UNIT
    heights = _standard(np.clip(_standard(values, counts), -OUTLIER, OUTLIER) + normal_scores(counts), counts)
    knots = np.linspace(0, len(values) - 1, min(len(values), MAX_KNOTS)).round().astype(int)
    return values[knots], heights[knots]


def _standard(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    shares = counts / counts.sum()
    centred = values - shares @ values
    return centred / np.sqrt(shares @ centred**2)
