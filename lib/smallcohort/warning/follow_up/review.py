"""`smallcohort review`: the lists as they were issued, against what happened."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from smallcohort.data.features import spelled_as_in
from smallcohort.data.gradebooks.long_form import by_student
from smallcohort.data.outcome import read_outcome
from smallcohort.data.reading.columns import as_text
from smallcohort.data.reading.table import read_table
from smallcohort.data.roles import Roles
from smallcohort.data.screening.codes import without_codes
from smallcohort.data.spelling import fold, match_column
from smallcohort.data.students import check_ids
from smallcohort.errors import InputError
from smallcohort.evaluation.calibration import reliability
from smallcohort.evaluation.intervals import auc_interval, share_of
from smallcohort.folders import kept_notice, locked, make_private, replace_keeping_edits
from smallcohort.warning.follow_up import history
from smallcohort.warning.forecast.fairness import named_groups
from smallcohort.warning.intake.people import people
from smallcohort.warning.intake.roll import find_id
from smallcohort.warning.report.page import fill

FORMAT = 1


def review(folder: Path, outcomes: Path, outcome: str | None = None, encoding: str | None = None) -> str:
    """Write `review.html` and `review.json` into a report's folder, and return the line that sums them up."""
    lists = history.in_order(history.read(folder))
    if not lists:
        raise InputError(f"{folder} has no {history.FILE}. Give the --out folder of `smallcohort assess`.")
    try:
        summary = json.loads((folder / "summary.json").read_text("utf-8"))
        roles = Roles(str(outcomes), **summary["roles"] | ({"outcome": outcome} if outcome else {}))
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{folder} lacks its summary.json, which says who counts as at risk. Run assess again."
        ) from error
    at_risk = _at_risk(
        read_table(outcomes, text=roles.as_typed, encoding=encoding), roles, lists[-1]["student"].notna().any()
    )
    found = {"format": FORMAT, "at_risk_means": summary["at_risk_means"]} | _findings(lists, at_risk)
    found = json.loads(pd.Series(found).to_json())  # NumPy's numbers as JSON's, and NaN as null
    title = "Review of the early-warning lists" + " (simulated data)" * roles.simulated
    files = {
        "review.json": f"{json.dumps(found, indent=2, ensure_ascii=False)}\n".encode(),
        "review.html": fill("review.html", title=title, found=found).encode(),
    }
    make_private(folder)
    with locked(folder):
        kept = replace_keeping_edits(folder, files)
    return (
        f"Of {found['flagged']:,} students flagged on the latest list, {found['hits']:,} were at risk; "
        f"{len(found['missed']):,} others were missed.{kept_notice(kept)} Open {folder / 'review.html'}"
    )


def _at_risk(table: pd.DataFrame, roles: Roles, by_id: bool) -> pd.Series:
    """Whether each student with an outcome was at risk, under the history's keys."""
    named = match_column(roles.id, table.columns) or find_id(table)
    roles = Roles(roles.file, roles.outcome, pass_mark=roles.pass_mark, at_risk=roles.at_risk, id=named)
    table, roles = by_student(table, roles)
    roles = spelled_as_in(table, roles, Path(roles.file).name)
    who = as_text(table[roles.id]) if by_id and roles.id else None if by_id else people(table, roles, [], "").names
    if who is None:
        raise InputError("The lists and the outcomes need a column of student ids in common, or of names.")
    check_ids(who)
    column = without_codes(table[[roles.outcome]])[0][roles.outcome]
    # A label that nobody has this year, such as Withdrawn, is no fault so long as another occurs.
    present = [label for label in roles.at_risk if fold(label) in set(as_text(column).dropna().map(fold))]
    at_risk = read_outcome(column, roles.pass_mark, present or roles.at_risk).at_risk
    return at_risk.groupby(history.keys_of(pd.DataFrame({"student": who, "name": who}))).any()


def _findings(lists: list[pd.DataFrame], at_risk: pd.Series) -> dict[str, Any]:
    issued = [history.students_of(rows) for rows in lists]
    judged = [students.join(at_risk.rename("at_risk"), how="inner") for students in issued]
    latest = judged[-1]
    if latest.empty:
        raise InputError("No student of the latest list has an outcome in that file. Is it the same year's, with ids?")
    ever = {key for students in issued for key in students.index[students["flagged"]]}
    missed = latest[latest["at_risk"] & ~latest["flagged"]].assign(ever_flagged=lambda rows: rows.index.isin(ever))
    unknown = issued[-1].drop(latest.index)
    groups = [
        {"column": column.removeprefix(history.GROUP), "group": group} | _scores(rows)
        for column in latest.dropna(axis=1, how="all").filter(regex=f"^{history.GROUP}")
        for group, rows in latest.groupby(named_groups(latest[column]), observed=True)
    ]
    return _scores(latest) | {
        "as_of": history.described(lists[-1]),
        "lists": [
            {"as_of": history.described(rows)} | _scores(each)
            for rows, each in zip(lists, judged, strict=True)
            if len(each)
        ],
        "calibration": reliability(latest["at_risk"].to_numpy(), latest["risk"].to_numpy()).to_dict("records"),
        "groups": groups,
        "missed": missed[["student", "name", "class", "risk", "ever_flagged"]].to_dict("records"),
        "without_outcome": unknown[["student", "name", "flagged"]].to_dict("records"),
    }


def _scores(students: pd.DataFrame) -> dict[str, Any]:
    """What happened to some students of one list, beside what their risks forecast."""
    at_risk, flagged, risk = (students[name].to_numpy() for name in ("at_risk", "flagged", "risk"))
    both = 0 < at_risk.sum() < len(at_risk)
    measures = {
        "precision": share_of(at_risk[flagged]),
        "recall": share_of(flagged[at_risk]),
        "auc": auc_interval(at_risk, risk, np.arange(len(risk))) if both else (np.nan,) * 3,
    }
    counts = {
        "students": len(risk),
        "flagged": flagged.sum(),
        "at_risk": at_risk.sum(),
        "hits": (at_risk & flagged).sum(),
    }
    expected = risk[flagged].sum()
    forecast = {
        "at_risk": risk.sum(),
        "precision": expected / (flagged.sum() or np.nan),
        "recall": expected / (risk.sum() or np.nan),
    }
    values = {name: each[0] for name, each in measures.items()}
    return (
        counts
        | values
        | {f"{name}_interval": list(each[1:]) for name, each in measures.items()}
        | {"forecast": forecast}
    )
