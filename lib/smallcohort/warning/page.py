"""The report as one self-contained page. The template escapes everything that it is given."""

import re
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from smallcohort.warning.assessment import Assessment
from smallcohort.warning.forecast import MOST_COLUMNS
from smallcohort.warning.ranges import LEVEL

MOST_LISTED = 100
MOST_DRIVERS = 8
STRENGTHS = {0.9: "very well", 0.8: "well", 0.7: "fairly well", 0.0: "only roughly"}  # by least AUC


def render(found: Assessment) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"percent": _percent, "number": _number, "records": lambda table: table.to_dict("records")}
    years, roll = found.years, found.years.ranked_roll
    risk = roll.highest(found.forecast.ranked.risk)
    students = found.students.assign(id=years.ids.fillna("(no id)").to_numpy())
    flagged = students[students["flagged"]]
    page = templates.get_template("report.html").render(
        title="Early-warning report"
        + ("" if _source(years.roles.file) else f": {years.roles.name}" * bool(years.roles.name)),
        found=found,
        years=years,
        trust=found.trust,
        past_name=_source(years.roles.file),
        current_name=_source(years.roles.later),
        total=years.students_to_rank,
        listed=flagged.nsmallest(MOST_LISTED, "rank"),
        flagged_rows=len(flagged),
        left_above_half=int((risk[~roll.highest(students["flagged"].to_numpy())] >= 0.5).sum()),
        expected_share=risk.mean(),
        at_risk=years.past_roll.highest(years.outcome.at_risk.to_numpy()),
        most_columns=MOST_COLUMNS,
        strength=next(words for least, words in STRENGTHS.items() if found.trust.auc.value >= least),
        drivers=found.drivers.head(MOST_DRIVERS).query("share >= 0.005"),
        gaps=found.gaps,
        level=LEVEL,
    )
    return re.sub(r"\n\s*\n", "\n", page).lstrip()


def _source(reference: str) -> str:
    return "" if reference.startswith(("builtin:", "public:")) else Path(reference).name


def _percent(share: float, certain: bool = True) -> str:
    """A share. An estimate (`certain=False`) is never shown as 0% or 100%."""
    if pd.isna(share):
        return "–"
    return f"{share if certain else min(max(share, 0.01), 0.99):.0%}"


def _number(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:,.10g}"
