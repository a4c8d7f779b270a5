"""Ordered marks that are no plain numbers: letters, fine grades such as `3-` or `4a`, and ordered categories."""

import re

import numpy as np
import pandas as pd

Scale = dict[str, float]  # each mark's place on a numeric scale

# One point a letter, and a third of a point for + or −. A* and G, U are British, FX is European.
WHOLE_LETTERS = {"F": 0.0, "E": 1.0, "D": 2.0, "C": 3.0, "B": 4.0, "A": 5.0}
POINTS = {
    letter + sign: round(points + step, 2)
    for letter, points in WHOLE_LETTERS.items()
    for sign, step in (("-", -1 / 3), ("", 0.0), ("+", 1 / 3))
} | {"U": -2.0, "G": -1.0, "FX": 0.5, "A*": 6.0}
FINE_GRADE = r"(10|[0-9])[-+ABC]?|[0-9][.,][0-9]|U"
_STEPS = {"+": 1 / 3, "A": 1 / 3, "B": 0.0, "C": -1 / 3, "-": -1 / 3}


def mark_keys(values: pd.Series) -> pd.Series:
    """Marks as they are compared, so that `b −` is `B-`, and 3.0 is `3`."""
    text = values.astype("str").str.upper().str.replace(r"\s+", "", regex=True)
    return text.str.replace("[−–—]", "-", regex=True).str.replace(r"[.,]0+$", "", regex=True)


def as_letters(values: pd.Series) -> pd.Series:
    """Each value as a key of `POINTS`, and NaN where it is no letter grade."""
    text = mark_keys(values).str.replace(r"\(.*\)$", "", regex=True)
    return text.where(text.isin(list(POINTS)))


def fine_scale(marks: list[str], plus_adds: bool) -> Scale:
    """These fine grades, and all with the same signs, in rising order. Where 1 is best, a plus takes a third off."""
    signs = {mark[-1].upper() for mark in marks} & set(_STEPS)
    endings = ["a", "b", "c"] * bool(signs & set("ABC")) + ["+", "", "-"] * bool(signs & set("+-"))

    def points(mark: str) -> float:
        step = _STEPS.get(mark[-1].upper())
        if step is None:
            return 0.0 if mark == "U" else float(mark.replace(",", "."))
        return round(float(mark[:-1]) + (step if plus_adds else -step), 2)

    wholes = [round(points(mark)) for mark in marks if mark != "U"]
    every = [f"{whole}{ending}" for whole in range(min(wholes), max(wholes) + 1) for ending in endings]
    return {mark: points(mark) for mark in sorted(dict.fromkeys([*every, *marks]), key=points)}


def scale_of(column: pd.Series) -> Scale | None:
    """The scale of an ordered categorical, which always keeps its order; None for any other column."""
    if not isinstance(column.dtype, pd.CategoricalDtype) or not column.dtype.ordered:
        return None
    labels = pd.Series(column.cat.categories).astype("str")
    candidates = [POINTS]
    if len(labels) and mark_keys(labels).str.fullmatch(FINE_GRADE).all() and set(labels) != {"U"}:
        candidates += [fine_scale(labels.tolist(), plus_adds) for plus_adds in (True, False)]
    for scale in candidates:
        points = on_scale(labels, scale)
        if points.notna().all() and points.is_monotonic_increasing:
            return scale
    return {label: float(place) for place, label in enumerate(labels)}


def on_scale(values: pd.Series, scale: Scale) -> pd.Series:
    """Each value's place on a scale, and NaN where it has none."""
    codes, distinct = pd.factorize(values)
    if scale == POINTS:
        points = as_letters(pd.Series(distinct)).map(POINTS)
    else:
        keys, known = mark_keys(pd.Series(distinct)), mark_keys(pd.Series(list(scale))).tolist()
        places = dict(zip(known, scale.values(), strict=True))
        if all(re.fullmatch(FINE_GRADE, key) for key in known) and any(key[-1] in _STEPS for key in known):
            fine = keys[keys.str.fullmatch(FINE_GRADE)].tolist()  # a mark beyond those seen has its place too
            places = fine_scale([*known, *fine], not plus_takes_off(scale)) | places
        points = keys.map(places)
    return pd.Series(np.append(points.to_numpy(float), np.nan)[codes], values.index, name=values.name)


def as_points(column: pd.Series) -> pd.Series:
    """An ordered categorical as numbers. Any other column stays as it is."""
    return column if (scale := scale_of(column)) is None else on_scale(column, scale)


def plus_takes_off(scale: Scale) -> bool:
    """Whether these are fine grades in which 1 is best, so that `2+` lies below 2."""
    signed = [mark for mark in scale if re.fullmatch(r"\d+[-+]", mark)]
    return any((scale[mark] - float(mark[:-1])) * _STEPS[mark[-1]] < 0 for mark in signed)


def nearest_marks(points: np.ndarray, scale: Scale) -> np.ndarray:
    """The mark of a scale that lies nearest to each number."""
    return np.array(list(scale))[np.abs(points[:, None] - np.array(list(scale.values()))).argmin(axis=1)]
