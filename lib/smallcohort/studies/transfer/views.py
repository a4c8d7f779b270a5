"""Views of the cohort-transfer models, for `Evaluation.inspect`."""

import pandas as pd
from sklearn.pipeline import Pipeline

from smallcohort.evaluation.intervals import share_interval
from smallcohort.evaluation.search import Data
from smallcohort.evaluation.splits import Split
from smallcohort.studies.transfer.rules import forest_rules

MOST_ATTENDED_ROWS = 2000


def scored_rules(pipeline: Pipeline, data: Data, split: Split, count: int) -> pd.DataFrame:
    """The forest's rules, chosen on the training rows, with an interval for their precision on the test rows."""
    train, test = split.train, split.test
    table = forest_rules(pipeline[-1], data.X.iloc[train], data.y[train], data.X.iloc[test], data.y[test], count)
    covered, at_risk = table.pop("covered"), table.pop("at_risk")
    precision = pd.DataFrame(map(share_interval, at_risk, covered), columns=["later precision", "low", "high"])
    return pd.concat([table, (covered / len(test)).rename("later coverage"), precision], axis=1)


def feature_shares(pipeline: Pipeline, data: Data, split: Split) -> pd.DataFrame:
    """Each feature's share of a forest's importance, or of a transformer's attention on evenly spaced test rows."""
    model = pipeline[-1]
    if hasattr(model, "attention"):
        rows = split.test[:: len(split.test) // MOST_ATTENDED_ROWS + 1]
        shares = model.attention(data.X.iloc[rows]).mean(axis=0)
    else:
        shares = model.feature_importances_
    return pd.DataFrame({"feature": data.X.columns, "share": shares})
