"""From a table with text, numbers and blanks to a matrix of floats."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from smallcohort.data.scales import Scale, on_scale, scale_of
from smallcohort.errors import InputError

MAX_DUMMIES = 50  # beyond a column's most frequent categories, the rest share the all-zero code

Column = tuple[np.ndarray, list[str] | None]  # (numbers, None), or (codes, categories) with -1 for a blank


class TableEncoder(TransformerMixin, BaseEstimator):
    """Encode, impute and scale a table, learning all three from the rows given to `fit`.

    Parameters
    ----------
    categories : "onehot" gives numeric and two-valued columns in table order, then one dummy for each category of the
        others. "ordinal" gives one output for each column, with categories numbered in alphabetical order.
    scale : None, "standard" (mean 0, variance 1), "minmax" (0 to 1), or "capped", which leaves a column as it is
        unless a value exceeds 100 in size, and then maps it to 0 to 10.
    impute : "mean" or "median" for numbers, with the mode for categories; None leaves blanks as NaN.

    An ordered categorical, such as letter grades from `read_table`, counts as numbers in its order.
    An unseen category gets all-zero dummies, or counts as a blank where its column has a single output.

    Attributes
    ----------
    sources_ : for each output column, the position of the input column that it came from.
    levels_ : for each input column, its categories, or None if it is numeric.
    """

    def __init__(self, categories: str = "onehot", scale: str | None = None, impute: str | None = "mean") -> None:
        self.categories = categories
        self.scale = scale
        self.impute = impute

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        for name, allowed in _CHOICES.items():
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}.")
        table = _as_table(X)
        self.columns_ = list(table.columns) if isinstance(X, pd.DataFrame) else None
        categorical = [place for place, kind in enumerate(table.dtypes) if isinstance(kind, pd.CategoricalDtype)]
        self.scales_ = {place: scale for place in categorical if (scale := scale_of(table.iloc[:, place]))}
        columns = _read_columns(table, [None] * table.shape[1], self.scales_)
        self.n_features_in_ = len(columns)
        self.levels_ = [None if found is None else self._keep_levels(values, found) for values, found in columns]
        codes = self._codes(columns)
        self.fill_ = self._fill_values(codes)

        spread = [self.categories == "onehot" and len(levels or ()) > 2 for levels in self.levels_]
        outputs = [(source, -1) for source, wide in enumerate(spread) if not wide]
        for source in np.flatnonzero(spread).tolist():
            outputs += [(source, level) for level in range(len(self.levels_[source] or ()))]
        self.sources_, self.dummy_level_ = np.array(outputs).T

        matrix = self._expand(codes)
        self.offset_, self.unit_ = _scaling(matrix, self.scale)
        return self._scaled(matrix)

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "sources_")
        table = _as_table(X)
        if self.columns_ is not None and isinstance(X, pd.DataFrame) and list(table.columns) != self.columns_:
            if absent := [name for name in self.columns_ if name not in table.columns]:
                raise InputError(f"The table lacks columns that the model was fitted on: {absent}.")
            table = table[self.columns_]
        if table.shape[1] != self.n_features_in_:
            expected = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
            raise InputError(f"X has {table.shape[1]} features, but {expected}.")
        columns = _read_columns(table, [levels is not None for levels in self.levels_], self.scales_)
        return self._scaled(self._expand(self._codes(columns)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Column names, with `name=category` for a dummy."""
        names = input_features if input_features is not None else self.columns_
        names = [f"x{position}" for position in range(self.n_features_in_)] if names is None else names
        return np.array(
            [
                str(names[source]) if level < 0 else f"{names[source]}={self.levels_[source][level]}"  # type: ignore[index]
                for source, level in zip(self.sources_, self.dummy_level_, strict=True)
            ],
            dtype=object,
        )

    def _keep_levels(self, codes: np.ndarray, found: list[str]) -> list[str]:
        counts = np.bincount(codes + 1, minlength=len(found) + 1)[1:].tolist()
        present = [(-count, level) for count, level in zip(counts, found, strict=True) if count]
        kept = sorted(present)[:MAX_DUMMIES] if self.categories == "onehot" else present
        return sorted({level for _, level in kept})

    def _codes(self, columns: list[Column]) -> np.ndarray:
        """Numbers as they are and categories by position in `levels_`: NaN for a blank, -1 for an unseen category."""
        codes = np.empty((len(columns[0][0]), len(columns)), order="F")
        for position, ((values, found), levels) in enumerate(zip(columns, self.levels_, strict=True)):
            if found is None:
                codes[:, position] = values
                continue
            known = {level: code for code, level in enumerate(levels or ())}
            unseen = -1.0 if self.categories == "onehot" and len(known) > 2 else np.nan
            codes[:, position] = np.array([*(known.get(level, unseen) for level in found), np.nan])[values]
        codes[np.isinf(codes)] = np.nan
        return codes

    def _fill_values(self, codes: np.ndarray) -> np.ndarray:
        fill = np.zeros(codes.shape[1])
        for position, levels in enumerate(self.levels_):
            present = codes[~np.isnan(codes[:, position]), position]
            if len(present) and levels is not None:
                fill[position] = np.bincount(present[present >= 0].astype(int)).argmax()
            elif len(present):
                fill[position] = np.median(present) if self.impute == "median" else present.mean()
        return fill

    def _expand(self, codes: np.ndarray) -> np.ndarray:
        if self.impute is not None:
            np.copyto(codes, self.fill_, where=np.isnan(codes))
        matrix = np.ascontiguousarray(codes[:, self.sources_])
        first = int((self.dummy_level_ < 0).sum())
        matrix[:, first:] = matrix[:, first:] == self.dummy_level_[first:]
        return matrix

    def _scaled(self, matrix: np.ndarray) -> np.ndarray:
        if self.scale is not None:
            matrix -= self.offset_
            matrix /= self.unit_
        return matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


_CHOICES = {
    "categories": ("onehot", "ordinal"),
    "scale": (None, "standard", "minmax", "capped"),
    "impute": ("mean", "median", None),
}


def _as_table(X: Any) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False))
    if 0 in X.shape:
        raise InputError(f"The table is empty: it has {X.shape[0]} rows and {X.shape[1]} columns.")
    return X


def _read_columns(table: pd.DataFrame, as_text: Sequence[bool | None], scales: dict[int, Scale]) -> list[Column]:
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


def _scaling(matrix: np.ndarray, scale: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Offset and unit of each column. A constant or empty column keeps the unit 1."""
    if scale is None:
        return np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
    values = np.ma.masked_invalid(matrix) if np.isnan(matrix).any() else matrix
    low, span = values.min(axis=0), values.max(axis=0) - values.min(axis=0)
    if scale == "capped":
        large = abs(values).max(axis=0) > 100
        offset, unit = low * large, np.ma.where(large, span / 10, 1.0)
    else:
        offset, unit = (low, span) if scale == "minmax" else (values.mean(axis=0), values.std(axis=0))
    return np.ma.filled(offset, 0.0), np.where(np.ma.filled(span, 0.0) > 0, np.ma.filled(unit, 1.0), 1.0)
