"""Letter grades, in their order."""

import numpy as np
import pandas as pd

# One point a letter, and a third of a point for + or −. A* and G, U are British, FX is European.
WHOLE_LETTERS = {"F": 0.0, "E": 1.0, "D": 2.0, "C": 3.0, "B": 4.0, "A": 5.0}
POINTS = {
    letter + sign: round(points + step, 2)
    for letter, points in WHOLE_LETTERS.items()
    for sign, step in (("-", -1 / 3), ("", 0.0), ("+", 1 / 3))
} | {"U": -2.0, "G": -1.0, "FX": 0.5, "A*": 6.0}


def as_letters(values: pd.Series) -> pd.Series:
    """Each value as a key of `POINTS` (`b −` gives `B-`), and NaN where it is no letter grade."""
    text = values.astype("str").str.upper().str.replace(r"\s+|\(.*\)$", "", regex=True)
    text = text.str.replace("[−–—]", "-", regex=True)
    return text.where(text.isin(list(POINTS)))


def letter_points(values: pd.Series) -> pd.Series:
    """Letter grades on a numeric scale that rises with the grade; NaN for anything else."""
    return as_letters(values).map(POINTS).astype(float)


def nearest_letters(points: np.ndarray) -> np.ndarray:
    """The letter grade nearest to each value on the scale of `letter_points`."""
    distances = np.abs(points[:, None] - np.array(list(POINTS.values())))
    return np.array(list(POINTS))[distances.argmin(axis=1)]


def holds_letters(values: pd.Series) -> bool:
    """Whether `read_table` took this column for letter grades."""
    return isinstance(values.dtype, pd.CategoricalDtype) and bool(values.cat.ordered)
