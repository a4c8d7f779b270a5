"""The shap package, without its side effects. Both `explain` and `plots` call it through here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from smallcohort.optional import loading


@contextmanager
def seeded_shap(seed: int = 0) -> Iterator[Any]:
    """The module `shap`. It draws from NumPy's global generator, which is seeded here and put back afterwards."""
    with loading("shap"):
        import shap

    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield shap
    finally:
        np.random.set_state(state)  # noqa: NPY002
