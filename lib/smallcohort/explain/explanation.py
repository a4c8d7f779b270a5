"""A prediction shared out among columns, and the same as an object that `shap.plots` draws."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from smallcohort.reprs import Short
from smallcohort.shap_library import seeded_shap


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Short):
    """`base + values.sum(axis=1)` is the model's output for each row."""

    base: float  # the mean output over the background
    values: pd.DataFrame  # the explained rows' index and columns, in the output's units
    rows: pd.DataFrame  # the explained rows

    @property
    def importance(self) -> pd.Series:
        """Each column's mean absolute value."""
        return self.values.abs().mean()

    def to_shap(self) -> Any:
        """A `shap.Explanation`, as in `shap.plots.waterfall(explanation.to_shap()[0])`."""
        rows = self.rows[self.values.columns]
        codes = [
            column.to_numpy(float, na_value=np.nan)
            if column.dtype.kind in "biuf"
            else pd.factorize(column, sort=True)[0]
            for _, column in rows.items()
        ]
        with seeded_shap() as shap:
            return shap.Explanation(
                self.values.to_numpy(float),
                np.full(len(rows), self.base),
                data=np.column_stack(codes).astype(float),
                display_data=rows.astype(object).where(rows.notna(), np.nan).to_numpy(),
                feature_names=[str(name) for name in rows],
            )
