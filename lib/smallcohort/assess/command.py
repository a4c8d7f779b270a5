"""`smallcohort assess`: run the early-warning notebook on a school's files, then put the report in place."""

import hashlib
import json
import os
import tempfile
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from smallcohort import runner
from smallcohort.errors import InputError
from smallcohort.paths import hide_from_git, write_atomically

NOTEBOOK = "09_early_warning"
WORKERS = 2  # the full fit takes as long as the folds together, so more would add memory and no speed
# The CSV comes first: if a spreadsheet program holds it open, nothing else has been replaced yet.
OUTPUTS = ("risk.csv", "cohort.toml", "summary.json", "report.html")


def assess(
    past: str | Path,
    *,
    outcome: str,
    pass_mark: str | float | None = None,
    at_risk: Sequence[str] = (),
    current: str | Path | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    group: Sequence[str] = (),
    capacity: int | None = None,
    out: str | Path,
) -> str:
    """Write the report into `out` and return a line that sums it up. A failure leaves an earlier report as it was."""
    if capacity is not None and capacity < 1:
        raise InputError(f"The capacity must be at least 1, not {capacity}.")
    folder = Path(out).resolve()
    inputs = [Path(path).absolute() for path in (past, current) if path is not None]
    _check_places(inputs, folder)
    roles = {
        "name": inputs[0].stem,
        "file": str(inputs[0]),
        "later": str(inputs[1]) if current is not None else "",
        "outcome": outcome,
        "pass_mark": pass_mark,
        "at_risk": list(at_risk),
        "id": id or "",
        "ignore": list(ignore),
        "audit": list(group),
    }
    runner.make_private(folder)
    hide_from_git(cache := folder / ".cache")
    with tempfile.TemporaryDirectory(prefix="report-", dir=cache) as stage:
        parameters: dict = {"cohorts": [], "own_files": roles, "capacity": capacity, "report_folder": stage}
        environment = {"IPYTHONDIR": str(cache / "ipython"), "SMALLCOHORT_SCHEDULER": ""}
        environment["SMALLCOHORT_JOBS"] = os.environ.get("SMALLCOHORT_JOBS") or str(WORKERS)
        runner.run_notebook(runner.find_notebooks([NOTEBOOK])[0], parameters, folder, environment)
        kept = _publish(Path(stage), folder)
    keeping = "".join(f" Your changed file was kept as {name}." for name in kept)
    return f"{_verdict(folder)}{keeping} Open {folder / 'report.html'}"


def _check_places(inputs: list[Path], folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out must be a folder, but {folder} is a file.")
    replaced = [folder / name for name in (*OUTPUTS, ".gitignore", ".cache", f"notebooks/{NOTEBOOK}.ipynb")]
    replaced += [folder / kind / NOTEBOOK for kind in ("results", "figures")]
    for path in inputs:
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        for place in (path.resolve(), *path.resolve().parents):
            if any(target.exists() and target.samefile(place) for target in replaced):
                raise InputError(f"The report would overwrite the input {path}. Choose another --out.")
    if blocked := [name for name in OUTPUTS if (folder / name).is_dir()]:
        raise InputError(f"{folder / blocked[0]} is a folder. Choose another --out.")


def _publish(stage: Path, folder: Path) -> list[str]:
    """Move the report in. A file that this command did not write, or that was edited since, is kept beside it."""
    record = folder / ".cache" / "written.txt"
    written = record.read_text().split() if record.exists() else []
    written += [_checksum(stage / name) for name in OUTPUTS]
    write_atomically(record, "\n".join(dict.fromkeys(written)).encode())
    kept = []
    for name in OUTPUTS:
        target = folder / name
        if target.exists() and _checksum(target) not in written:
            spare = (target.with_stem(f"{target.stem}-kept-{number}") for number in count(1))
            kept.append(target.rename(next(path for path in spare if not path.exists())).name)
        (stage / name).replace(target)
    return kept


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _verdict(folder: Path) -> str:
    found = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    low, high = found["auc_interval"]
    auc = f"AUC {found['auc']:.2f}, 95% interval {low:.2f} to {high:.2f}"
    verdict = f"The model is no better than chance ({auc}), so nobody is flagged."
    if found["trustworthy"]:
        verdict = (
            f"Flagged {found['flagged']:,} of {found['current_students'] or found['students']:,} students ({auc})."
        )
    unused = f" Rows with no outcome, not used: {found['rows_without_outcome']:,}." * bool(
        found["rows_without_outcome"]
    )
    return verdict + unused
