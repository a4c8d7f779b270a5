"""`shap.KernelExplainer`: slow, but written by others and blind to the kind of model, so it checks our values."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from smallcohort.explain.coding import CodedTable, model_output
from smallcohort.explain.game import Output


def kernel_values(output: Output, rows: np.ndarray, background: np.ndarray, coalitions: int) -> np.ndarray:
    """Values, (rows, columns), of every column. They are exact once `coalitions` reaches 2**columns - 2."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")  # shap looks for notebook widgets that we do not use
        from shap import KernelExplainer

    # It draws from NumPy's global generator, and takes no seed.
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    try:
        return KernelExplainer(output, background).shap_values(rows, nsamples=coalitions, l1_reg=0, silent=True)
    finally:
        np.random.set_state(state)  # noqa: NPY002


def reference_values(model: Any, rows: pd.DataFrame, background: pd.DataFrame, coalitions: int) -> pd.DataFrame:
    """The same for a fitted model and tables of text, numbers and blanks."""
    table = CodedTable(pd.concat([rows, background], ignore_index=True))
    own, others = np.split(table.codes, [len(rows)])
    values = kernel_values(lambda codes: model_output(model, table.decode(codes)), own, others, coalitions)
    return pd.DataFrame(values, index=rows.index, columns=rows.columns)
