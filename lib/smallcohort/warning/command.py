"""`smallcohort assess`: read a school's files, call `EarlyWarning`, and write its report."""

from pathlib import Path
from typing import Any

from smallcohort.data.reading.table import read_table
from smallcohort.errors import InputError
from smallcohort.folders import kept_notice, locked
from smallcohort.warning.early_warning import EarlyWarning
from smallcohort.warning.report import ready_folder


def assess(past: Path, *, current: Path | None = None, out: Path, **options: Any) -> str:
    """Write the report into `out` and return the lines that sum it up. A failure leaves an earlier report as it was."""
    warning, folder = EarlyWarning(**options), Path(out).resolve()
    inputs = [path for path in (past, current) if path is not None]
    if absent := [path for path in inputs if not path.is_file()]:
        raise InputError(f"There is no file {absent[0].absolute()}.")
    ready_folder(folder, list(map(str, inputs)))
    with locked(folder):
        as_typed = [*filter(None, [warning.id]), *warning.nominal, *[warning.outcome] * bool(warning.at_risk)]
        report = warning.assess(*(read_table(path, text=as_typed) for path in inputs))
        kept = report.write(folder)
    unused = report.summary["rows_without_outcome"]
    set_aside = f" Rows with no outcome, not used: {unused:,}." * bool(unused)
    return f"{report.found.headline}{set_aside}{kept_notice(kept)} Open {folder / 'report.html'}"
