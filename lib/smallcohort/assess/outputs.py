"""The four files of a report."""

import codecs
import json
from pathlib import Path
from typing import Any

from smallcohort.assess.assessment import Assessment
from smallcohort.assess.cohort_file import worked_out_roles
from smallcohort.assess.page import render
from smallcohort.assess.ranges import LEVEL
from smallcohort.data.export import write_csv
from smallcohort.data.roles import write_roles
from smallcohort.paths import hide_from_git, write_atomically


def write_report(found: Assessment, folder: Path) -> None:
    """Write `report.html`, `risk.csv`, `summary.json` and `cohort.toml` into a folder that git ignores."""
    hide_from_git(folder)
    write_atomically(folder / "report.html", render(found).encode())
    write_atomically(folder / "summary.json", f"{json.dumps(summary(found), indent=2, ensure_ascii=False)}\n".encode())
    write_roles(worked_out_roles(found.years), folder / "cohort.toml")

    students, ids = found.students.round({"risk": 6}), found.years.ids
    students.insert(0, f"{ids.name} (id)" if ids.name in students else ids.name, ids.to_numpy())
    write_csv(students, folder / "risk.csv")
    if not (content := (folder / "risk.csv").read_bytes()).isascii():
        write_atomically(folder / "risk.csv", codecs.BOM_UTF8 + content)  # or Excel garbles the accents


def summary(found: Assessment) -> dict[str, Any]:
    """The report's figures for another program. `docs/your-data.md` describes each key."""
    years, trust, ranges = found.years, found.trust, found.ranges
    content = {
        "format": 1,
        "trustworthy": trust.trustworthy,
        "at_risk_means": years.outcome.rule,
        "students": years.past_students,
        "rows": len(years.past),
        "rows_at_risk": int(years.outcome.at_risk.sum()),
        "rows_without_outcome": years.without_outcome,
        "current_students": None if years.current is None else int(years.ranked_students.max()) + 1,
        "flagged": found.flagged_students,
        "auc": trust.auc.value,
        "auc_interval": trust.auc[1:],
        "auc_needed": trust.needed_auc,
        "brier": trust.brier,
        "baseline_brier": trust.baseline_brier,
        "best_single_column": {"name": found.forecast.single_column, "auc": trust.single_auc.value},
        "grade_ranges": ranges and {"level": LEVEL, "coverage": ranges.coverage.value, "mean_width": ranges.width},
        "features_used": list(years.past),
        "features_left_out": years.left_out,
        "cautions": found.cautions,
        "notes": years.notes,
    }
    tables = {"capacity": found.reach, "groups": found.audit, "differences": found.differences}
    return content | {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}
