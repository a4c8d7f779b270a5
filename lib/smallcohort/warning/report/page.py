"""The report and its class pages, each as one self-contained file. The templates escape all that they are given."""

import re
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from itertools import chain, count
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from smallcohort.data.spelling import fold
from smallcohort.warning.follow_up.history import LEFT, STAYS, Changes
from smallcohort.warning.forecast import rule
from smallcohort.warning.forecast.assessment import Assessment
from smallcohort.warning.forecast.listing import Listing
from smallcohort.warning.forecast.ranges import LEVEL
from smallcohort.warning.forecast.risks import MOST_COLUMNS
from smallcohort.warning.intake.roll import POSITION

TEMPLATES, REPORT, CLASSES = Path(__file__).parent / "templates", "report.html", "classes"
MOST_LISTED = 5000
MOST_DRIVERS = 8
MOST_RISERS, LEAST_RISE = 5, 0.05
LITTLE_RISK, HIGH_RISK = 0.1, 0.5
STRENGTHS = {0.9: "very well", 0.8: "well", 0.7: "fairly well", 0.0: "only roughly"}  # by least AUC


def pages(found: Listing, changes: Changes | None, earlier: Sequence[str]) -> dict[str, bytes | None]:
    """By file name: the report, and with `by` each class's page, or None for one of the `earlier` that is gone."""
    everyone, files = _students(found, changes), _class_files(found, earlier)
    written: dict[str, bytes | None] = {REPORT: _report(found, changes, everyone, files)}
    written |= dict.fromkeys(files.values())
    by_course = everyone.groupby("student")["group"].nunique().max() > 1
    for name, students in everyone.groupby("group") if files else ():
        own = _shared(found, changes, _one_course(students) if by_course else students)
        written[files[fold(str(name))]] = fill("class.html", **own, name=name, by_course=by_course, gone=None)
    return written


def _report(found: Listing, changes: Changes | None, students: pd.DataFrame, files: dict[str, str]) -> bytes:
    years, figures = found.years, _figures(found, students)
    values = _shared(found, changes, students) | {
        "figures": figures.head(MOST_LISTED).to_dict("list"),
        "issued": figures.iloc[found.places - 1].to_dict(),
        "class_files": {name: files[fold(name)] for name in sorted(set(students["group"])) if files},
        "current_name": _source(years.roles.later),
        "total": years.students_to_rank,
        "gone": changes.gone if changes else None,
    }
    if not isinstance(found, Assessment):
        return fill("first_year.html", **values, record=rule.record())
    return fill(
        "report.html",
        **values,
        trust=found.trust,
        past_name=", ".join(map(_source, [*years.roles.older_files, years.roles.file])),
        expected=found.student_risk.sum(),
        at_risk=years.past_roll.highest(years.outcome.at_risk.to_numpy()),
        most_columns=MOST_COLUMNS,
        strength=next(words for least, words in STRENGTHS.items() if found.trust.auc.value >= least),
        drivers=found.drivers.head(MOST_DRIVERS).query("share >= 0.005"),
        level=LEVEL,
        little_risk=LITTLE_RISK,
        high_risk=HIGH_RISK,
    )


def _one_course(students: pd.DataFrame) -> pd.DataFrame:
    """Ranked within the course, and without the figures that the students' other courses have a part in."""
    own = students.sort_values("priority", ascending=False, kind="stable")
    place = np.arange(len(own)) + 1
    return own.assign(rank=place, place=place, reached_at=place, student_risk=np.nan, rise=np.nan, little=False)


def _class_files(found: Listing, earlier: Sequence[str]) -> dict[str, str]:
    """By folded class. Names go first to the `earlier` classes, oldest first, so that none passes to another class."""
    if not found.years.roles.by or (classes := found.years.people.classes) is None:
        return {}
    files: dict[str, str] = {}
    for name in dict.fromkeys(map(fold, [*earlier, *sorted(set(classes))])):
        slug = re.sub(r"[\W_]+", "-", name)[:50].strip("-").removeprefix("class-") or "x"
        stems = chain([slug], (f"{slug}_{number}" for number in count(2)))
        files[name] = next(file for stem in stems if (file := f"{CLASSES}/class-{stem}.html") not in files.values())
    return files


def fill(template: str, **values: Any) -> bytes:
    return re.sub(r"\n\s*\n", "\n", _templates().get_template(template).render(**values)).lstrip().encode()


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(TEMPLATES)
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    templates.filters |= {"percent": _percent, "number": _number, "records": _records}
    # A page may run this one script, which is the same in every report and holds no data.
    script = re.sub(r"\n\s*\n", "\n", (TEMPLATES / "list.js").read_text("utf-8"))
    templates.globals |= {"script": Markup(script), "script_hash": b64encode(sha256(script.encode()).digest()).decode()}
    return templates


def _students(found: Listing, changes: Changes | None) -> pd.DataFrame:
    """The ranked rows, highest risk first. `place` counts students, and is 0 in a student's further rows."""
    years, who = found.years, found.years.people
    ids, learnt = years.ranked_roll.shown, found if isinstance(found, Assessment) else None
    table = found.students.assign(
        id=(ids.str.capitalize() if years.ids.name == POSITION else ids).array,
        name="" if who.names is None else who.names,
        group="" if who.classes is None else who.classes,
        student=years.ranked_roll.students,
        course="" if who.courses is None or who.courses.equals(who.classes) else who.courses,
        student_risk=found.students.get("student_risk", found.students["risk"]),
        priority=found.priority,
        telling=learnt.ranges.telling if learnt and learnt.ranges else False,
        note=found.students.get("note", ""),
        left=years.left,
        little=found.standing[years.ranked_roll.students] < LITTLE_RISK if learnt else False,
        was_flagged=np.isin(changes.status, [STAYS, LEFT]) if changes else False,
        rise=changes.rise if changes else np.nan,
    ).sort_values(["rank", "priority"], ascending=[True, False])
    table = table.drop_duplicates("student") if years.ranked_roll.one_risk else table
    first = ~table["student"].duplicated()
    return table.assign(place=first.cumsum() * first, reached_at=first.cumsum())


def _figures(found: Listing, students: pd.DataFrame) -> pd.DataFrame:
    """What the page says of a list of 1, 2, 3 ... places. Its script only looks these up."""
    years, once = found.years, students[students["place"] > 0]
    if not isinstance(found, Assessment):
        return pd.DataFrame({"places": once["place"].map("{:,}".format)})
    order = once["student"].to_numpy()
    risk = found.student_risk[order]
    at_risk = years.past_roll.highest(years.outcome.at_risk.to_numpy())[order] if years.current is None else risk
    reached, high = pd.Series(at_risk).cumsum(), risk >= HIGH_RISK
    counts = {
        "places": once["place"].to_numpy(),
        "reached": reached.round().astype(int),
        "unreached": high.sum() - high.cumsum(),
        "little": once["little"].to_numpy().cumsum(),
    }
    return pd.DataFrame(counts).map("{:,}".format).assign(recall=(reached / reached.iloc[-1]).map(_percent))


def _shared(found: Listing, changes: Changes | None, students: pd.DataFrame) -> dict[str, Any]:
    roles, once = found.years.roles, students[students["place"] > 0]
    return {
        "title": "Early-warning report" + ("" if _source(roles.file) else f": {roles.name}" * bool(roles.name)),
        "found": found,
        "years": found.years,
        "graded": "grade_low" in students,
        "has_courses": found.years.ranked_roll.courses is not None,
        "students": once,
        "listed": students[~students["left"]].head(MOST_LISTED),
        "not_seen": once[once["left"]],
        "unlisted": max(len(students) - MOST_LISTED, 0),
        "since": changes and changes.since,
        "arrived": once[once["flagged"] & ~once["was_flagged"]],
        "flagged_before": once[once["was_flagged"]].assign(
            pushed_out=lambda rows: (rows["student_risk"] >= HIGH_RISK) | (rows["rise"] > -LEAST_RISE)
        ),
        "risers": once[once["rise"] >= LEAST_RISE].nlargest(MOST_RISERS, "rise"),
    }


def _records(table: pd.DataFrame) -> list[SimpleNamespace]:
    """Jinja finds an attribute several times sooner than a key."""
    names = list(table)
    return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in table.to_numpy(object)]


def _source(reference: str) -> str:
    return "" if reference.startswith(("builtin:", "public:")) else Path(reference).name


def _percent(share: float | None, certain: bool = True) -> str:
    """A share. An estimate (`certain=False`) is never shown as 0% or 100%."""
    if share is None or pd.isna(share):
        return "–"
    return f"{share if certain else min(max(share, 0.01), 0.99):.0%}"


def _number(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:,.10g}"
