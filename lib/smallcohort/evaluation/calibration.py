"""Whether a risk of 30% means 30%."""

import numpy as np
import pandas as pd

from smallcohort.evaluation.intervals import share_interval

MOST_GROUPS, LEAST_IN_GROUP = 10, 20


def reliability(at_risk: np.ndarray, risk: np.ndarray) -> pd.DataFrame:
    """In equal groups by risk: the `students`, their mean `risk`, and the share `observed` at risk, `low` to `high`."""
    count = int(np.clip(len(risk) // LEAST_IN_GROUP, 1, MOST_GROUPS))
    groups = pd.qcut(risk, count, labels=False, duplicates="drop")
    rows = pd.DataFrame({"risk": risk, "at_risk": at_risk}).groupby(groups, dropna=False)
    observed = pd.DataFrame(
        map(share_interval, rows["at_risk"].sum(), rows.size()), columns=["observed", "low", "high"]
    )
    return rows["risk"].agg(students="size", risk="mean").reset_index(drop=True).join(observed)
