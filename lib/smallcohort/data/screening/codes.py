"""Numbers such as 999 and -1 that stand for "no mark"."""

import numpy as np
import pandas as pd

from smallcohort.data.spelling import names_an_id

CODES = [-9999, -999, -99, -9, -1, 99, 777, 888, 998, 999, 9999]
LEAST_VALUES = 4  # beside fewer, as in -1, 0 and 1, a number is one of a few steps
FAR_ABOVE = 2.5


def without_codes(table: pd.DataFrame, like: pd.DataFrame | None = None) -> tuple[pd.DataFrame, list[str]]:
    """The table with such codes as blanks, and notes. A code is negative where nothing else is, or far above the rest.

    `like` holds the same columns in another year, so that a class of any size can be judged.
    """
    numbers = table.select_dtypes("number")
    coded = np.isin(numbers.to_numpy(float, na_value=np.nan), CODES)
    cleaned, notes = {}, []
    for place in np.flatnonzero(coded.any(axis=0)):
        column = numbers.iloc[:, place]
        rest = column[~coded[:, place]] if like is None else pd.concat([column[~coded[:, place]], like[column.name]])
        if names_an_id(column.name) or rest.nunique() < LEAST_VALUES:
            continue
        is_code = coded[:, place] & ((column > FAR_ABOVE * rest.abs().max()) | ((column < 0) & (rest.min() >= 0)))
        # -1 among differences that are mostly 0, 1 and 2 is just the next step down.
        is_code &= ~((column == -1) & (rest.median() <= 1) & (rest.max() <= 5))
        if is_code.any():
            found = ", ".join(f"{value:g} ({count})" for value, count in column[is_code].value_counts().items())
            notes.append(f"In {column.name!r}, these numbers are codes and count as missing: {found}.")
            cleaned[column.name] = column.mask(is_code)
    return table.assign(**cleaned), notes
