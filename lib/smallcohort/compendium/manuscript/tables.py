"""A manuscript's tables: the students in summary, and each model's mean scores."""

from typing import NamedTuple

import pandas as pd

from smallcohort.data.cohort import Cohort
from smallcohort.data.reading.columns import as_text
from smallcohort.evaluation.compare import summarise

FEWEST = 5  # a summary of fewer students could give one of them away


class Task(NamedTuple):
    """Where a notebook saves its scores for each split. The table has a part for each value of the column `by`."""

    name: str
    notebook: str
    scores: str
    by: str
    metrics: dict[str, str]
    digits: int
    title: str


_RISK = {"auc": "AUC", "recall_at_risk": "Recall, at risk", "f1_at_risk": "F-score, at risk"}
_GRADE = {"rmse": "RMSE (points)", "mae": "MAE (points)", "r2": "R²"}
_BANDS = {"accuracy": "Accuracy"}
TASKS = [
    Task("at_risk", "02_small_data_benchmark", "sound_scores.csv", "scenario", _RISK, 3, "Finding students at risk"),
    Task("grade", "04_voting_regressor", "scores.csv", "scenario", _GRADE, 2, "Predicting the grade"),
    Task("bands", "05_boruta_selection", "sound_scores.csv", "features", _BANDS, 3, "Predicting the outcome's band"),
]


def students(cohort: Cohort) -> pd.DataFrame:
    """Each feature and any grade, in all and by who is at risk: mean (SD), or count (%) of each common value."""
    table = cohort.readable_features
    if cohort.grade is not None:
        table = pd.concat([cohort.grade.rename(cohort.label(cohort.roles.outcome)), table], axis=1)
    groups = {"All": table.index}
    if cohort.at_risk is not None and cohort.at_risk.value_counts().min() >= FEWEST:
        groups |= {"At risk": table.index[cohort.at_risk], "Not at risk": table.index[~cohort.at_risk]}
    groups = {f"{name} (n = {len(rows)})": rows for name, rows in groups.items()}
    parts = []
    for name, column in table.items():
        missing = pd.DataFrame({f"{name}: missing": column.isna()})
        if column.dtype.kind in "iuf" and column.nunique() > 2:
            parts += [_mean(column, groups), _counts(missing, groups)]
        else:
            parts.append(_counts(_values(column).join(missing), groups))
    return pd.concat(parts).rename_axis("Variable").reset_index()


def _values(column: pd.Series) -> pd.DataFrame:
    """Who has each common value, and who a rarer one."""
    text = as_text(column)
    sizes = text.value_counts().sort_index()
    common = sizes.index[sizes >= FEWEST]
    members = {value: text == value for value in common} | {"rarer values": column.notna() & ~text.isin(common)}
    return pd.DataFrame(members).add_prefix(f"{column.name}: ")


def _mean(column: pd.Series, groups: dict[str, pd.Index]) -> pd.DataFrame:
    cells = {name: f"{column[rows].mean():.2f} ({column[rows].std():.2f})" for name, rows in groups.items()}
    counts = {name: column[rows].count() for name, rows in groups.items()}
    return _withheld(pd.DataFrame(cells, [column.name]), pd.DataFrame(counts, [column.name]))


def _counts(members: pd.DataFrame, groups: dict[str, pd.Index]) -> pd.DataFrame:
    counts = pd.DataFrame({name: members.loc[rows, members.any()].sum() for name, rows in groups.items()})
    shares = counts / [len(rows) for rows in groups.values()]
    return _withheld(counts.astype("str") + shares.map(" ({:.0%})".format).astype("str"), counts)


def _withheld(cells: pd.DataFrame, counts: pd.DataFrame) -> pd.DataFrame:
    """A small count hides a second in its row and a second in its column, or subtraction would give it back."""

    def is_hidden(sizes: pd.Series) -> pd.Series:
        return (sizes < FEWEST) | ((sizes < FEWEST).any() & (sizes.rank(method="first") <= 2))

    whole = cells.columns[0]
    in_all = is_hidden(counts[whole])
    in_groups = in_all | is_hidden(counts.min(axis=1))
    return pd.DataFrame({name: cells[name].mask(in_all if name == whole else in_groups, "–") for name in cells})


def means(scores: pd.DataFrame, task: Task) -> pd.DataFrame:
    """Each model's mean of each metric, with an interval that allows for the overlap of the splits."""
    found = [summarise(scores, name, [task.by, "model"]).assign(metric=label) for name, label in task.metrics.items()]
    return pd.concat(found)[[task.by, "model", "metric", "mean", "low", "high"]]


def in_parts(means: pd.DataFrame, task: Task) -> dict[str, pd.DataFrame]:
    """For each value of `task.by`, the models by the metrics, as text with any interval."""
    numbers = means[["mean", "low", "high"]].map(lambda number: f"{number:z.{task.digits}f}".replace("-", "−"))
    intervals = " (" + numbers["low"] + " to " + numbers["high"] + ")"
    cells = means.assign(Model=means["model"], cell=numbers["mean"] + intervals.where(means["low"].notna(), ""))
    return {
        str(name): rows.pivot_table("cell", "Model", "metric", "first", sort=False).reset_index()
        for name, rows in cells.groupby(task.by, sort=False)
    }
