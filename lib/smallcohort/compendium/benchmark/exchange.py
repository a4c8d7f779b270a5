"""The benchmark as CSV files, for a model in any language: its splits going out, and predictions coming back."""

from pathlib import Path

import numpy as np
import pandas as pd

from smallcohort.errors import InputError, suggestion
from smallcohort.evaluation.loop import Problem
from smallcohort.studies.schools.pools import GRADES, LABELS, on_tracks

KEYS = ["cohort", "split", "row"]


def as_files(problems: dict[str, Problem]) -> dict[str, str]:
    """Each cohort's table, what to know of its columns, the splits, and a form for the predictions."""
    tables, columns = {}, []
    for name, problem in problems.items():
        outcomes = {"at_risk": np.asarray(problem.y, int)} | ({} if problem.grade is None else {"grade": problem.grade})
        features = problem.X.set_axis([f"x{place + 1}" for place in range(problem.X.shape[1])], axis=1)
        tables[f"cohorts/{name}.csv"] = pd.DataFrame({"row": features.index + 1, **outcomes}).join(features)
        marks = pd.Series(range(1, len(problem.earlier_grades) + 1), problem.earlier_grades, dtype="Int64")
        kinds = ["number" if kind.kind in "biuf" else "category" for kind in features.dtypes]
        about = {"cohort": name, "column": features.columns, "name": problem.X.columns, "kind": kinds}
        columns.append(pd.DataFrame(about).assign(mark=marks.reindex(problem.X.columns).array))
    tables["columns.csv"] = pd.concat(columns)
    tables["splits.csv"] = splits = _splits(problems)
    tables["predictions.csv"] = splits.loc[splits["part"] == "test", KEYS].assign(risk=np.nan)
    return {name: table.to_csv(index=False, lineterminator="\n") for name, table in tables.items()}


def read_predictions(path: Path) -> pd.DataFrame:
    """The file with a `model`, by default its name, and a `track` in each row. Its index is the line of the file."""
    try:
        given = pd.read_csv(path, dtype={"cohort": "str", "model": "str", "track": "str"}, skip_blank_lines=False)
    except ValueError as error:
        raise InputError(f"{path.name} is not a CSV file in UTF-8: {error}") from error
    if absent := [name for name in (*KEYS, "risk") if name not in given]:
        raise InputError(f"{path.name} has no column {absent[0]!r}. It needs cohort, split, row and risk, with commas.")
    given = given.set_axis(given.index + 2).dropna(how="all")
    if given.empty:
        raise InputError(f"{path.name} has no predictions.")
    given = given.assign(model=given.get("model", path.stem), track=given.get("track", LABELS))
    numbers = given[["split", "row", "risk"]].apply(pd.to_numeric, errors="coerce").astype(float)
    usable = np.isfinite(numbers).assign(cohort=given["cohort"].notna(), model=given["model"].notna())
    for name, fine in usable.items():
        if not fine.all():
            raise InputError(f"Line {fine.idxmin()} of {path.name} has no usable {name} ({(~fine).sum():,} in all).")
    if unknown := set(given["track"].fillna("")) - {LABELS, GRADES}:
        raise InputError(f"There is no track {min(unknown)!r}. {suggestion(min(unknown), [LABELS, GRADES])}")
    return given.assign(**numbers)


def score_predictions(given: pd.DataFrame, problems: dict[str, Problem]) -> pd.DataFrame:
    """Each model's AUC on each split of its track. It must give every test row of that track exactly once."""
    scores = []
    for (model, track), rows in given.groupby(["model", "track"], sort=False):
        tracked = ((name, each) for name, problem in problems.items() for each in on_tracks(problem))
        wanted = {name: problem for name, problem in tracked if problem.labels["track"] == track}
        tests = _splits(wanted).query("part == 'test'")
        risks = _checked(rows, pd.MultiIndex.from_frame(tests[KEYS]), f"{model} ({track})")
        for (name, split), risk in risks.groupby(["cohort", "split"], sort=False):
            auc = wanted[name].auc(risk.index.get_level_values("row") - 1, risk.to_numpy())
            scores.append(wanted[name].labels | {"model": model, "split": split - 1, "auc": auc})
    return pd.DataFrame(scores)


def _splits(problems: dict[str, Problem]) -> pd.DataFrame:
    """Splits and rows count from 1, as in R."""
    return pd.concat(
        pd.DataFrame({"cohort": name, "split": number + 1, "row": rows + 1, "part": part})
        for name, problem in problems.items()
        for number, split in enumerate(problem.splits)
        for part, rows in {"train": split.train, "test": split.test}.items()
    )


def _checked(rows: pd.DataFrame, wanted: pd.MultiIndex, whose: str) -> pd.Series:
    """The risks in the order of `wanted`."""
    keys = pd.MultiIndex.from_frame(rows[KEYS])
    faults = {
        "rows that are repeated": keys[keys.duplicated()],
        "unknown rows, which are no test rows of that track": keys[~keys.isin(wanted)],
        "test rows that are missing": wanted[~wanted.isin(keys)],
    }
    for fault, found in faults.items():
        if len(found):
            cohort, split, row = found[0]
            first = f"cohort {cohort}, split {split:g}, row {row:g}"
            raise InputError(f"The predictions of {whose} have {fault}: {len(found):,}. The first is {first}.")
    return rows["risk"].set_axis(keys).reindex(wanted).set_axis(wanted)
