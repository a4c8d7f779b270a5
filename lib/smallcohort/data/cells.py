"""A table read into numbers and category codes, which is the slow half of encoding it and learns nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from smallcohort.data.scales import Scale, on_scale, scale_of
from smallcohort.errors import InputError

Column = tuple[np.ndarray, list[str] | None]  # (numbers, None), or (codes, categories) with -1 for a blank


@dataclass(frozen=True, eq=False)
class Cells:
    """`TableEncoder` takes these in place of a table, so that the parts of a split need not each be read."""

    names: list[Any] | None
    columns: list[Column]
    scales: dict[int, Scale]

    @classmethod
    def of(cls, X: Any) -> Self:
        table = as_table(X)
        ordered = (place for place, kind in enumerate(table.dtypes) if isinstance(kind, pd.CategoricalDtype))
        scales = {place: scale for place in ordered if (scale := scale_of(table.iloc[:, place]))}
        names = list(table.columns) if isinstance(X, pd.DataFrame) else None
        return cls(names, read_columns(table, [None] * table.shape[1], scales), scales)

    def select(self, places: np.ndarray) -> Self:
        scales = {new: self.scales[old] for new, old in enumerate(places.tolist()) if old in self.scales}
        names = self.names and [self.names[place] for place in places]
        return type(self)(names, [self.columns[place] for place in places], scales)

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(self, columns=[(values[rows], found) for values, found in self.columns])


def as_table(X: Any) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False))
    if 0 in X.shape:
        raise InputError(f"The table is empty: it has {X.shape[0]} rows and {X.shape[1]} columns.")
    return X


def read_columns(table: pd.DataFrame, as_text: Sequence[bool | None], scales: dict[int, Scale]) -> list[Column]:
    if not scales and not any(as_text) and all(kind == np.float64 for kind in table.dtypes):
        return [(values, None) for values in table.to_numpy().T]
    return [_read(column, as_text[place], scales.get(place)) for place, (_, column) in enumerate(table.items())]


def _read(column: pd.Series, as_text: bool | None, scale: Scale | None) -> Column:
    """`as_text=None` goes by the column's type."""
    if not as_text and (scale := scale or scale_of(column)):
        points = on_scale(column, scale)
        column = column if column.dtype.kind in "iuf" and points.isna().all() else points
    if not as_text and isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return np.asarray(column.array, dtype=float), None
    if as_text is not False and isinstance(values := column.array, pd.Categorical):
        return values.codes.astype(int), _written(values.categories)
    if column.dtype == object:
        column = column.convert_dtypes()
    if as_text is None:
        as_text = column.dtype.kind not in "biufM"
    if as_text:
        codes, found = column.array.factorize()
        return codes, _written(found)
    if column.dtype.kind == "M":
        column = (column.dt.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=1)
    try:
        return column.to_numpy(dtype=float, na_value=np.nan), None
    except (TypeError, ValueError) as error:
        raise InputError(f"Column {column.name!r} held numbers when the model was fitted: {error}.") from error


def _written(levels: Any) -> list[str]:
    return [str(int(level) if isinstance(level, float) and level.is_integer() else level) for level in levels.tolist()]
