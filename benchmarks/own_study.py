"""`smallcohort run --cohort` with five splits, from an empty cache to the manuscript, on a small and a large file."""

import tempfile
from pathlib import Path

from benchmarks.commands import smallcohort
from benchmarks.common import Row, report
from smallcohort.data.builtin import school
from smallcohort.data.roles import Roles, as_toml

SIZES = 250, 5_000


def measure(size: int, folder: Path) -> list[Row]:
    school.students(size, seed=7).to_csv(folder / "students.csv", index=False)
    marks = ["Term 1 grade", "Term 2 grade"]
    roles = Roles("students.csv", "Final grade", pass_mark=10, id="Student ID", earlier_grades=marks, simulated=True)
    (folder / "cohort.toml").write_text(as_toml(roles))
    usage = smallcohort("run", "--cohort", folder / "cohort.toml", "--splits", 5, "--out", folder / "studies")
    name = f"run --cohort, {size:,} simulated students"
    return [Row(f"{name}: time", usage.wall / 60, "min"), Row(f"{name}: peak memory", usage.peak_gb, "GB")]


if __name__ == "__main__":
    rows = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            rows += measure(size, Path(folder))
    report("own_study", rows)
