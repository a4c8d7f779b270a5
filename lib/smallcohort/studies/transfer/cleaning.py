"""The feature cleaning of Zanellati et al., learnt from the training cohort alone."""

from collections.abc import Hashable
from typing import Self

import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator, TransformerMixin

# Text with more values than this, none of them common, names classes, schools or people.
MOST_CATEGORIES, COMMON_SHARE = 20, 0.2


class FeatureCleaner(TransformerMixin, BaseEstimator):
    """Drops the columns of a DataFrame that are mostly missing, specific to one cohort, or highly correlated.

    A column is specific to the cohort if it has one value throughout, as a year does, or if it is a code such as a
    class name. Among numeric and two-valued columns whose R² exceeds `max_r2`, the one further left stays.
    After `fit`, `dropped_` has the reason for each dropped column.
    """

    def __init__(self, max_missing: float = 0.5, max_r2: float = 0.5) -> None:
        self.max_missing = max_missing
        self.max_r2 = max_r2

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        reasons = {name: reason for name in X.columns if (reason := self._fault(X[name]))}
        reasons |= self._redundant(X[[name for name in X.columns if name not in reasons]])
        self.dropped_ = pd.Series(reasons, dtype="str", name="reason").rename_axis("feature")
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.drop(columns=self.dropped_.index)

    def _fault(self, column: pd.Series) -> str | None:
        if (missing := column.isna().mean()) > self.max_missing:
            return f"mostly missing ({missing:.0%})"
        shares = column.value_counts(normalize=True)
        if column.nunique(dropna=False) == 1:
            return "specific to the cohort (one value)"
        if not is_numeric_dtype(column) and len(shares) > MOST_CATEGORIES and shares.max() < COMMON_SHARE:
            return f"specific to the cohort (a code with {len(shares)} values)"
        return None

    def _redundant(self, X: pd.DataFrame) -> dict[Hashable, str]:
        numbers = {}
        for name, column in X.items():
            if is_numeric_dtype(column):
                numbers[name] = column
            elif column.nunique() == 2:
                numbers[name] = (column == column.dropna().iloc[0]).astype(float).where(column.notna())
        r2 = pd.DataFrame(numbers).corr(min_periods=10).fillna(0) ** 2
        kept: list[Hashable] = []
        reasons = {}
        for name in r2.columns:
            with_kept = r2.loc[kept, name]
            if with_kept.max() > self.max_r2:
                reasons[name] = f"highly correlated (R² {with_kept.max():.2f} with {with_kept.idxmax()})"
            else:
                kept.append(name)
        return reasons
