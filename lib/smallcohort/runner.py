"""Run the numbered notebooks, and put each one's output in place only when all of it has succeeded."""

import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from smallcohort.data.roles import cohort_path, read_roles
from smallcohort.data.sources import public_files
from smallcohort.errors import InputError, Unsuitable
from smallcohort.execution import execute, parameters_of
from smallcohort.paths import INSTALLED, PROJECT, hide_from_git, write_atomically

DEMO = {"cohorts": ["simulated"], "splits": 3}


def run(
    numbers: Sequence[str] = (),
    *,
    demo: bool = False,
    cohort: Path | None = None,
    out: Path | None = None,
    splits: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> None:
    """What `smallcohort run` does. Everything that can be checked is checked before the first notebook starts."""
    notebooks = find_notebooks(numbers)
    folder = _output_folder(out, demo, cohort)
    overrides: dict[str, Any] = (DEMO if demo else {}) | ({"splits": splits} if splits else {})
    if cohort is not None:
        overrides["cohorts"] = [_checked_cohort(cohort, folder)]
    elif not demo:
        names = {name for notebook in notebooks for name in parameters_of(notebook).get("cohorts", [])}
        public_files(sorted({file for name in names for file in read_roles(cohort_path(name)).public_files}))
    if scheduler:
        from smallcohort.evaluation.cluster import connect

        with connect(scheduler):
            pass
    environment = {"SMALLCOHORT_JOBS": str(jobs or ""), "SMALLCOHORT_SCHEDULER": scheduler or ""}

    for notebook in notebooks:
        start = time.monotonic()
        declared = parameters_of(notebook)
        parameters = {name: value for name, value in overrides.items() if name in declared}
        try:
            run_notebook(notebook, parameters, folder, environment)
            print(f"{notebook.stem}: done in {time.monotonic() - start:.0f} s", flush=True)
        except Unsuitable as reason:
            if folder == PROJECT:
                raise
            _forget(notebook, folder)
            print(f"{notebook.stem}: skipped. {reason}", flush=True)
    print(f"Notebooks, results and figures are in {folder}")


def find_notebooks(numbers: Sequence[str] = ()) -> list[Path]:
    """The notebooks with these numbers or names, in order; all of them by default."""
    every = sorted((PROJECT / "notebooks").glob("[0-9][0-9]_*.ipynb"))
    names = {name: path for path in every for name in (path.name[:2], path.stem, path.name)}
    if unknown := [number for number in numbers if number.zfill(2) not in names]:
        raise InputError(f"There is no notebook {unknown[0]!r}. Choose from {', '.join(path.stem for path in every)}.")
    return sorted({names[number.zfill(2)] for number in numbers}) or every


def run_notebook(source: Path, parameters: Mapping[str, Any], folder: Path, environment: Mapping[str, str]) -> None:
    """Execute a notebook, then replace its copy, results and figures under `folder`. A failure changes none."""
    hide_from_git(folder / ".cache")
    stage = folder / ".cache" / "stage" / source.stem
    shutil.rmtree(stage, ignore_errors=True)
    mirror = os.environ.get("SMALLCOHORT_DATA")
    places = {"SMALLCOHORT_STAGE": str(stage), "SMALLCOHORT_DATA": str(Path(mirror).resolve()) if mirror else ""}
    text = execute(source, parameters, folder, {**environment, **places})
    for kind in ("results", "figures"):
        shutil.rmtree(target := folder / kind / source.stem, ignore_errors=True)
        if (staged := stage / kind / source.stem).exists():
            target.parent.mkdir(exist_ok=True)
            shutil.move(staged, target)
    write_atomically(folder / "notebooks" / source.name, text.encode())
    shutil.rmtree(stage, ignore_errors=True)


def _output_folder(out: Path | None, demo: bool, cohort: Path | None) -> Path:
    if out is None and not (demo or cohort or INSTALLED):
        return PROJECT
    default = "demo" if demo else f"cohort-{cohort.stem}" if cohort else "public"
    folder = (out or (Path.cwd() if INSTALLED else PROJECT) / "build" / default).resolve()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out must be a folder, but {folder} is a file.")
    if folder == PROJECT and (demo or cohort):
        raise InputError("The project's own folder holds the public results. Choose another --out.")
    return folder


def _checked_cohort(path: Path, folder: Path) -> str:
    """Load a cohort once, so that a fault in it stops the run at once, and keep a private one's output from git."""
    from smallcohort.data.cohort import load_cohort

    path = path if path.suffix or path.exists() else cohort_path(str(path))
    cohort = load_cohort(path)
    for need in ("at_risk", "earlier_grades", "features"):
        getattr(cohort, need)
    if cohort.private:
        make_private(folder)
    return str(path.resolve())


def make_private(folder: Path) -> None:
    """Ready a folder for students' data: hide it from git, or refuse it if git already tracks files there."""
    if folder.is_dir() and shutil.which("git"):
        listing = subprocess.run(["git", "ls-files"], cwd=folder, capture_output=True, check=False)
        if listing.stdout:
            raise InputError(
                f"git tracks files in {folder}, so students' data must not go there. Choose another --out."
            )
    hide_from_git(folder)


def _forget(notebook: Path, folder: Path) -> None:
    """Remove what an earlier run left of a notebook that is now skipped, lest it pass for this cohort's."""
    (folder / "notebooks" / notebook.name).unlink(missing_ok=True)
    for kind in ("results", "figures"):
        shutil.rmtree(folder / kind / notebook.stem, ignore_errors=True)
