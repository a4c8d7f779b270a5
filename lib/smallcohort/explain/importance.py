"""The importance of each original column in one fitted pipeline, for `Evaluation.inspect`."""

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from smallcohort.evaluation.search import Data
from smallcohort.evaluation.splits import Split
from smallcohort.explain.shapley import draw_rows, shap_values
from smallcohort.models.espa import ESPAClassifier
from smallcohort.models.forest import ForestClassifier


def native_importances(pipeline: Pipeline, data: Data, split: Split) -> pd.DataFrame:
    """eSPA+'s weights or the forest's out-of-bag permutation importance. Other models have none."""
    encoder, estimator = pipeline[0], pipeline[-1]
    if isinstance(estimator, ESPAClassifier):
        # A one-hot column has the weight of its heaviest dummy. A sum would favour columns with many values.
        weights = pd.Series(estimator.feature_importances_).groupby(encoder.sources_).max()
        return _table(data.X, "weights", weights.to_numpy())
    if isinstance(estimator, ForestClassifier):
        rows, y = encoder.transform(data.X.iloc[split.train]), data.y[split.train]
        return _table(data.X, "permutation", estimator.oob_permutation_importance(rows, y, encoder.sources_))
    return _table(data.X, "", np.zeros(data.X.shape[1])).iloc[:0]


def importances(
    pipeline: Pipeline, data: Data, split: Split, explained_rows: int, background_rows: int, orders: int
) -> pd.DataFrame:
    """Native importances, and the mean absolute SHAP value of some test rows against some training rows."""
    rows = draw_rows(data.X.iloc[split.test], explained_rows, split.seed)
    background = draw_rows(data.X.iloc[split.train], background_rows, split.seed)
    shap = shap_values(pipeline, rows, background, orders=orders, random_state=split.seed).importance
    return pd.concat([native_importances(pipeline, data, split), _table(data.X, "SHAP", shap.to_numpy())])


def _table(X: pd.DataFrame, measure: str, values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"measure": measure, "column": X.columns, "importance": values})
