"""A search that is allowed to fail."""

import numpy as np

from smallcohort.evaluation.search import Data, Fit, search
from smallcohort.evaluation.splits import Split
from smallcohort.models.model import Model


def attempt(model: Model, data: Data, split: Split) -> Fit | str:
    """`search`, or what went wrong in it."""
    try:
        fit = search(model, data, split)
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {error}"
    if len(fit.response) != len(split.test) or fit.response.ndim != 1 + (data.kind != "number"):
        return f"its answer for {len(split.test)} students has the shape {fit.response.shape}. Is it a classifier?"
    return "it predicted NaN" if np.isnan(fit.response).any() else fit
