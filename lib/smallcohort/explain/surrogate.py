"""LIME (Ribeiro, Singh and Guestrin 2016): a linear model that imitates a fitted model around one student."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from smallcohort.errors import InputError
from smallcohort.explain.coding import CodedTable, check_tables, model_output
from smallcohort.explain.explanation import Explanation
from smallcohort.optional import loading
from smallcohort.reprs import Short

FEW_VALUES = 4  # a numeric column with no more values than this has no quartiles to speak of


@dataclass(frozen=True, eq=False, repr=False)
class Surrogate(Short):
    """`intercept + weights.sum()` is the linear model's output for the student, and `output` the real model's."""

    weights: pd.Series  # by column: the change in output for being in the student's category or quartile
    intercept: float
    output: float
    local_fit: float  # weighted R² of the linear model on the perturbed rows
    student: pd.DataFrame

    def to_shap(self) -> Any:
        """The weights as a `shap.Explanation` of one row, for `shap.plots`."""
        return Explanation(self.intercept, self.weights.to_frame().T, self.student).to_shap()


def lime_surrogate(
    model: Any, student: pd.DataFrame, training: pd.DataFrame, *, samples: int = 5000, random_state: int = 0
) -> Surrogate:
    """Explain a table of one row, by `samples` perturbed rows drawn like the training rows. A seed gives one answer."""
    with loading("lime"):
        from lime.lime_tabular import LimeTabularExplainer

    check_tables(student, training)
    if len(student) != 1:
        raise InputError(f"LIME explains one row at a time, not {len(student)}.")
    # A blank has no quartile, so where the student has one the column's values are treated as categories.
    unbinned = student.isna().to_numpy()[0] | (training.nunique().to_numpy() <= FEW_VALUES)
    table = CodedTable(pd.concat([student, training], ignore_index=True), also=set(np.flatnonzero(unbinned)))
    own, others = table.codes[0], table.codes[1:]
    others = np.where(np.isnan(others), np.nanmedian(others, axis=0), others)

    explainer = LimeTabularExplainer(  # a new one each time, since every explanation moves its random state
        others,
        mode="regression",
        categorical_features=list(table.categories),
        feature_selection="none",
        random_state=random_state,
    )
    found = explainer.explain_instance(own, lambda codes: model_output(model, table.decode(codes)), num_samples=samples)
    weights = pd.Series(dict(found.local_exp[1])).sort_index().set_axis(table.columns)
    return Surrogate(weights, float(found.intercept[1]), float(found.predicted_value), float(found.score), student)
