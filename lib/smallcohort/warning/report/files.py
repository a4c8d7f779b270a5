"""What `EarlyWarning.assess` returns, and the files that it writes."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from smallcohort.data.export import as_csv
from smallcohort.data.roles import as_toml
from smallcohort.errors import InputError
from smallcohort.folders import locked, make_private, replace_keeping_edits
from smallcohort.warning.follow_up import history
from smallcohort.warning.follow_up.course import SUMMARY, check_course
from smallcohort.warning.forecast.assessment import Assessment
from smallcohort.warning.forecast.listing import Listing
from smallcohort.warning.forecast.ranges import LEVEL
from smallcohort.warning.intake.cohort_file import worked_out_roles
from smallcohort.warning.report.page import REPORT, pages

# The CSV comes first: if a spreadsheet program holds it open, nothing else has been replaced yet.
FILES = ("risk.csv", history.FILE, "cohort.toml", SUMMARY)
FOR_REVIEW = "outcome", "pass_mark", "at_risk", "id", "simulated"


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """`risk` is the table in `risk.csv`, `summary` the mapping in `summary.json`, and `found` all that lies behind."""

    found: Listing

    def __repr__(self) -> str:
        return f"Report({self.found.headline})"

    @cached_property
    def risk(self) -> pd.DataFrame:
        students, ids = self.found.students.round({"risk": 6, "student_risk": 6}), self.found.years.ids
        students.insert(0, f"{ids.name} (id)" if ids.name in students else ids.name, ids.array)
        people = self.found.years.people
        who = {"name": people.names, "class": people.classes, "course": people.courses}
        return students.assign(
            **{name: each for name, each in who.items() if each is not None and name not in students}
        )

    @cached_property
    def summary(self) -> dict[str, Any]:
        return json.loads(json.dumps(_summary(self.found)))

    def write(self, folder: str | os.PathLike[str], keep: Path | None = None) -> list[str]:
        """Write the files into a folder that git ignores. Returns the new names of edited files that were kept.

        `keep` is a cohort file that was read, and stays as it is even if it is the folder's own.
        """
        folder, roles = Path(folder).resolve(), self.found.years.roles
        ready_folder(folder, [*roles.older_files, roles.file, roles.later])
        with locked(folder):
            rows, table = history.rows_of(self.found), self.risk
            earlier = history.read(folder)
            check_course(folder, earlier, rows, self.summary)
            lists, changes = history.with_list(earlier, rows)
            if changes:
                table = table.assign(change=changes.status, risk_change=changes.rise.round(6))
            contents = (
                _for_excel(table),
                _for_excel(lists),
                as_toml(worked_out_roles(self.found.years)).encode(),
                f"{json.dumps(self.summary, indent=2, ensure_ascii=False)}\n".encode(),
            )
            files = dict(zip(FILES, contents, strict=True)) | pages(self.found, changes, history.classes_of(lists))
            wanted = {name: text for name, text in files.items() if not keep or folder / name != keep.resolve()}
            # Without a history, the files that are here may be all that is left of an earlier list.
            return replace_keeping_edits(folder, wanted, keep_all=not (folder / history.FILE).exists())


def _for_excel(table: pd.DataFrame) -> bytes:
    text = as_csv(table)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # without the mark, Excel garbles accents


def ready_folder(folder: Path, inputs: list[str]) -> None:
    """Make a folder for a report, unless that would overwrite an input or put students' data where git tracks files."""
    replaced = [folder / name for name in (*FILES, REPORT, ".gitignore", ".cache") if (folder / name).exists()]
    for path in (Path(name).resolve() for name in inputs if Path(name).is_file()):
        if any(target.samefile(place) for target in replaced for place in (path, *path.parents)):
            raise InputError(f"The report would overwrite the input {path}. Choose another --out.")
    make_private(folder)


def _summary(found: Listing) -> dict[str, Any]:
    """The report's figures for another program. `docs/your-data.md` describes each key."""
    years, roles = found.years, worked_out_roles(found.years)
    return {
        "format": found.format,
        "first_year": years.first_year,
        "trustworthy": found.usable,
        "at_risk_means": years.outcome.rule,
        "students": years.past_students,
        "rows": len(years.past),
        "rows_at_risk": int(years.outcome.at_risk.sum()),
        "rows_without_outcome": len(years.without_outcome),
        "without_outcome": years.without_outcome,
        "current_students": None if years.current is None else years.students_to_rank,
        "flagged": found.flagged_students,
        "marks": years.marks,
        "features_used": list(years.past),
        "features_left_out": years.left_out,
        "features_in_doubt": {},
        "kinds": years.kinds,
        "account": years.account,
        "not_seen": years.ranked_roll.called(years.left, None),
        "cautions": found.cautions,
        "notes": years.notes,
        "advice": found.advice,
        "as_of_day": years.as_of and years.as_of[0],
        "roles": {name: getattr(roles, name) for name in [*FOR_REVIEW, *(["course"] if roles.course else [])]},
    } | (_learnt(found) if isinstance(found, Assessment) else {"auc": None})


def _learnt(found: Assessment) -> dict[str, Any]:
    """The figures that need a past."""
    trust, ranges, outcome = found.trust, found.ranges, found.years.outcome
    content = {
        "auc": trust.auc.value,
        "auc_interval": trust.auc[1:],
        "auc_needed": trust.needed_auc,
        "tested_on": "the latest year" if trust.forward else "folds",
        "brier": trust.brier,
        "baseline_brier": trust.baseline_brier,
        "marks_rule": trust.rule_auc and {"auc": trust.rule_auc.value, "auc_interval": trust.rule_auc[1:]},
        "best_single_column": {"name": found.forecast.single_column, "auc": trust.single_auc.value},
        "expected_at_risk": float(found.student_risk.sum()),
        "grade_ranges": ranges and {"level": LEVEL, "coverage": ranges.coverage.value, "mean_width": ranges.width},
        "withheld": {"columns": list(found.years.withheld), "auc_cost": found.withholding_cost},
        "past_outcomes": {
            "highest": None if outcome.grade is None else float(outcome.grade.max()),
            "labels": sorted(set(outcome.values)) if outcome.grade is None else None,
        },
    }
    tables = {"capacity": found.reach, "groups": found.audit, "differences": found.differences}
    return content | {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}
