"""`smallcohort review`: the lists as they were issued, against what happened."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from smallcohort.data.intake import spelled_as_in, tidy
from smallcohort.data.outcome import Outcome, read_outcome
from smallcohort.data.reading.columns import as_text
from smallcohort.data.reading.table import read_table
from smallcohort.data.roles import Roles
from smallcohort.data.screening.identifiers import find_id
from smallcohort.data.screening.impossible import impossible
from smallcohort.data.spelling import match_column
from smallcohort.data.students import check_ids
from smallcohort.errors import InputError
from smallcohort.evaluation.calibration import reliability
from smallcohort.evaluation.intervals import auc_interval, share_of
from smallcohort.folders import kept_notice, locked, make_private, replace_keeping_edits
from smallcohort.warning.follow_up import history
from smallcohort.warning.follow_up.course import SUMMARY, stored_summary
from smallcohort.warning.follow_up.matching import keys_of, students_of
from smallcohort.warning.forecast.fairness import named_groups
from smallcohort.warning.intake.people import people
from smallcohort.warning.report.page import fill

LUCK = 0.05  # a list worked if a random one would do as well less often than this
OTHER_SCALE = 1.4  # two years' highest grades that differ by this factor are not out of the same maximum
MOST_OVER_PASS = 3.5  # the highest grade over the pass mark, in a folder that does not record last year's


def review(
    folder: Path,
    outcomes: Path,
    outcome: str | None = None,
    encoding: str | None = None,
    pass_mark: str | None = None,
    at_risk: Sequence[str] | None = None,
) -> str:
    """Write `review.html` and `review.json` into a report's folder, and return the line that sums them up."""
    lists, summary = history.in_order(history.read(folder)), stored_summary(folder)
    if not lists:
        raise InputError(f"{folder} has no list in a {history.FILE}. Give the --out folder of `smallcohort assess`.")
    if not summary:
        raise InputError(f"{folder} lacks its {SUMMARY}, which says who counts as at risk. Run assess again.")
    roles = Roles(str(outcomes), **summary["roles"] | ({"outcome": outcome} if outcome else {}))
    past = summary.get("past_outcomes", {}) if summary["at_risk_means"] else None
    if pass_mark or at_risk:
        roles, past = replace(roles, pass_mark=pass_mark, at_risk=list(at_risk or ())), None
    if not roles.outcome or (roles.pass_mark is None and not roles.at_risk):
        raise InputError(
            "These lists were made with no outcome. Name its column with --outcome, and who is at risk with "
            "--pass-mark or --at-risk."
        )
    results, rule = _results(read_table(outcomes, text=roles.as_typed, encoding=encoding), roles, past)
    version = 2 if any(rows["risk"].hasnans for rows in lists) else 1  # in format 1 every list has a forecast
    found = {"format": version, "at_risk_means": rule if past is None else summary["at_risk_means"]}
    found |= _findings(lists, results)
    found = json.loads(pd.Series(found).to_json())  # NumPy's numbers as JSON's, and NaN as null
    title = "Review of the early-warning lists" + " (simulated data)" * roles.simulated
    files = {
        "review.json": f"{json.dumps(found, indent=2, ensure_ascii=False)}\n".encode(),
        "review.html": fill("review.html", title=title, found=found),
    }
    make_private(folder)
    with locked(folder):
        kept = replace_keeping_edits(folder, files)
    return (
        f"Of {found['flagged']:,} students flagged on the latest list, {found['hits']:,} were at risk; "
        f"{len(found['missed']):,} others were missed.{kept_notice(kept)} Open {folder / 'review.html'}"
    )


def _results(table: pd.DataFrame, roles: Roles, past: dict[str, Any] | None) -> tuple[pd.DataFrame, str]:
    """The `student`, `name` and `at_risk` of each row that has an outcome, and the rule in words.

    `past` is what the summary says of last year's outcomes, or None if the user gave this file's own rule.
    """
    student, course = (match_column(name, table.columns) for name in (roles.id, roles.course))
    roles = replace(roles, id=student or find_id(table), course=course or "")
    year = tidy(table, roles)
    roles = spelled_as_in(year, roles)
    table, column = year.table, year.table[roles.outcome]
    if column.dtype.kind in "iuf":  # only codes such as 999: a grade far above last year's stops the review
        column = column.mask(impossible(column.to_numpy(float), np.nan, np.empty(0), are_marks=False))
    if past is not None and roles.at_risk:  # it is no fault if nobody has one of last year's labels
        column = pd.concat([as_text(column), as_text(pd.Series(roles.at_risk, name=column.name))], ignore_index=True)
    outcome = read_outcome(column, roles.pass_mark, roles.at_risk)
    if past is not None and roles.at_risk:
        _check_labels(column[: len(table)].dropna(), outcome, past.get("labels"))
    elif past is not None:
        _check_scale(outcome, past.get("highest"))
    who = {"student": as_text(table[roles.id]) if roles.id else None, "name": people(year, roles, []).names}
    results = pd.DataFrame(who, table.index, dtype="str")
    check_ids(results["student"].rename(roles.id))
    return results.assign(at_risk=outcome.at_risk), outcome.rule


def _check_labels(typed: pd.Series, outcome: Outcome, known: list[str] | None) -> None:
    """Refuse a label that last year did not have. Where those of students at risk all occur, a code is no outcome."""
    labels = outcome.values.reindex(typed.index)
    if set(outcome.values[outcome.at_risk]) <= set(labels):
        labels = labels.dropna()
        known = known or list(labels)
    unknown = labels.index[~labels.isin([*(known or []), *outcome.values[outcome.at_risk]])]
    if len(unknown):
        raise InputError(
            f"{typed.name!r} holds {', '.join(map(repr, typed[unknown].unique()[:5]))}, which the lists do not know: "
            f"for them at risk means {outcome.rule}. Respell or clear them, or name this file's own with --at-risk."
        )


def _check_scale(outcome: Outcome, past_highest: float | None) -> None:
    """Refuse grades that rise far above last year's, or that stay far below them and mostly fail."""
    if outcome.scale or outcome.grade is None or outcome.pass_mark is None:
        return
    highest, least, most = outcome.grade.max(), outcome.pass_mark, outcome.pass_mark * MOST_OVER_PASS
    if past_highest:
        least, most = past_highest / OTHER_SCALE, past_highest * OTHER_SCALE
    if highest > most or (highest <= least and outcome.at_risk.mean() > 0.5):
        raise InputError(
            f"The highest of these outcomes is {highest:g}, so they seem to be on another scale than the lists', for "
            f"which at risk means {outcome.rule}. Correct them, or give this file's own --pass-mark."
        )


def _judged(rows: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """A list's students, each with `at_risk` and their first row `in_results`; both are blank without an outcome."""
    keys, result_keys, unclear = keys_of(rows, results)
    known = results.assign(in_results=results.index).dropna(subset="at_risk").groupby(result_keys)
    known = known.agg({"at_risk": "any", "in_results": "first"})
    if twice := unclear.intersection(keys, known.index):
        raise InputError(
            f"{min(twice)!r} may be more than one student, and no id tells them apart. Take those rows out of the "
            "outcomes, and they are listed as having none."
        )
    return students_of(rows, keys).join(known)


def _findings(lists: list[pd.DataFrame], results: pd.DataFrame) -> dict[str, Any]:
    issued = [_judged(rows, results) for rows in lists]
    judged = [students.dropna(subset="at_risk").astype({"at_risk": bool}) for students in issued]
    latest, unknown = judged[-1], issued[-1][issued[-1]["at_risk"].isna()]
    if latest.empty or len(latest) < min(len(issued[-1]), results["at_risk"].count()) / 2:
        who = "No student" if latest.empty else "Only a minority"
        raise InputError(f"{who} of the latest list has an outcome in that file. Is it the same year's, with ids?")
    ever_flagged = latest["in_results"].isin(pd.concat(judged).query("flagged")["in_results"])
    missed = latest.assign(ever_flagged=ever_flagged).query("at_risk and not flagged")
    has_risks = not latest["risk"].hasnans
    missed = missed if has_risks else missed.astype({"rank": int}).sort_values("rank")
    said = ["student", "name", "class", "risk" if has_risks else "rank", "ever_flagged"]
    bands = reliability(latest["at_risk"].to_numpy(), latest["risk"].to_numpy()) if has_risks else pd.DataFrame()
    groups = [
        {"column": column.removeprefix(history.GROUP), "group": group} | _scores(rows)
        for column in latest.dropna(axis=1, how="all").filter(regex=f"^{history.GROUP}")
        for group, rows in latest.groupby(named_groups(latest[column]), observed=True)
    ]
    return _scores(latest) | {
        "as_of": history.described(lists[-1]),
        **_yardsticks(latest),
        "lists": [
            {"as_of": history.described(rows)} | _scores(each) | _yardsticks(each)
            for rows, each in zip(lists, judged, strict=True)
            if len(each)
        ],
        "calibration": bands.to_dict("records"),
        "groups": groups,
        "missed": missed[said].to_dict("records"),
        "without_outcome": unknown[["student", "name", "flagged"]].to_dict("records"),
    }


def _yardsticks(students: pd.DataFrame) -> dict[str, Any]:
    """How many at risk the list's places would have reached: at random, by the marks rule if it was stored, at best."""
    at_risk, places = students["at_risk"], students["flagged"].sum()
    hits = at_risk[students["flagged"]].sum()
    rule = pd.to_numeric(students.reindex(columns=[history.RULE_RANK])[history.RULE_RANK], errors="coerce")
    return {
        "chance_hits": places * at_risk.mean(),
        "beats_chance": hypergeom.sf(hits - 1, len(at_risk), at_risk.sum(), places) < LUCK,
        "rule_hits": None if rule.hasnans else at_risk[rule.rank(method="first") <= places].sum(),
        "most_hits": min(places, at_risk.sum()),
    }


def _scores(students: pd.DataFrame) -> dict[str, Any]:
    """What happened to some students of one list, beside what their risks forecast."""
    at_risk, flagged, risk = (students[name].to_numpy() for name in ("at_risk", "flagged", "risk"))
    has_risks = not students["risk"].hasnans
    score = risk if has_risks else -students["rank"].to_numpy(int)
    both = 0 < at_risk.sum() < len(at_risk)
    measures = {
        "precision": share_of(at_risk[flagged]),
        "recall": share_of(flagged[at_risk]),
        "auc": auc_interval(at_risk, score, np.arange(len(risk))) if both else (np.nan,) * 3,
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
        | {"forecast": forecast if has_risks else None}
    )
