"""What explainers ask of a model: one number for each row, from a table that they hold as a numeric array."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from smallcohort.errors import InputError


def model_output(model: Any, X: Any) -> np.ndarray:
    """A regressor's prediction; a classifier's probability of its second class, or else its decision function."""
    if not is_classifier(model):
        return np.asarray(model.predict(X), dtype=float)
    if len(model.classes_) != 2:
        raise InputError(f"Only a classifier of two classes can be explained, and this one has {len(model.classes_)}.")
    return model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.decision_function(X)


def check_tables(rows: pd.DataFrame, background: pd.DataFrame) -> None:
    """Refuse tables whose explanation would land on the wrong columns, or on none."""
    if rows.empty or background.empty:
        raise InputError("An explanation needs at least one row to explain and one row to compare it with.")
    if not rows.columns.equals(background.columns):
        raise InputError("The rows to explain and the rows to compare them with need the same columns, in one order.")


class CodedTable:
    """A table as floats, and the way back. Text columns, and those at the positions `also`, become codes."""

    def __init__(self, table: pd.DataFrame, also: Collection[int] = ()) -> None:
        self.columns = table.columns
        self.categories: dict[int, pd.Index] = {}
        self.codes = np.empty(table.shape)
        for position, (_, column) in enumerate(table.items()):
            if position in also or column.dtype.kind not in "iuf":
                self.codes[:, position], self.categories[position] = pd.factorize(column, use_na_sentinel=False)
            else:
                self.codes[:, position] = column.to_numpy(float, na_value=np.nan)

    def decode(self, codes: np.ndarray) -> pd.DataFrame:
        """The table that an array of such codes stands for."""
        columns: dict[int, Any] = dict(enumerate(codes.T))
        for position, categories in self.categories.items():
            columns[position] = categories.take(columns[position].astype(int))
        return pd.DataFrame(columns).set_axis(self.columns, axis=1)
