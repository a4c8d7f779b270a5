"""Run the numbered notebooks, and put each one's output in place only when all of it has succeeded."""

import json
import re
import shutil
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib import cpu_count
from tqdm import tqdm

from smallcohort.compendium.execution import execute, parameters_of
from smallcohort.compendium.schedule import run_in_turn
from smallcohort.compute.progress import following, tally
from smallcohort.data.roles import cohort_path, read_roles
from smallcohort.data.sources import out_of_reach
from smallcohort.errors import InputError, MissingLibrary, Unavailable, Unsuitable
from smallcohort.folders import (
    check_folder,
    kept_notice,
    locked,
    make_private,
    replace_keeping_edits,
    require_closed,
    set_aside,
)
from smallcohort.paths import INSTALLED, PROJECT, write_atomically
from smallcohort.settings import Settings

# A notebook gets those of these that it declares.
DEMO = {
    "cohorts": ["simulated"],
    "splits": 3,
    "scaling_splits": 2,
    "simulated_size": 600,
    "simulated_years": 3,
    "simulated_schools": 2,
    "lime_seeds": 2,
}
MODEL_KINDS = {"04": "regressor", "05": "feature selector"}  # any other notebook with a `model_file` takes classifiers
TRIAL = "build/trial"
PROTOCOL = "parameters.json"  # beside a notebook's results: the parameters that made them
_RECORD = threading.Lock()  # notebooks that end together share one record of what was written


def run(
    numbers: Sequence[str] = (),
    *,
    demo: bool = False,
    cohort: Path | None = None,
    out: Path | None = None,
    splits: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    model: Path | None = None,
    new_protocol: bool = False,
) -> None:
    """What `smallcohort run` does. Everything that can be checked is checked before the first notebook starts."""
    notebooks = find_notebooks(numbers)
    overrides: dict[str, Any] = (DEMO if demo else {}) | ({"splits": splits} if splits else {})
    model_files = _checked_models(model, notebooks) if model else {}
    folder = _output_folder(out, demo, cohort)
    cache = folder / ".cache"  # a trial run shares the project's
    departure = "--model adds to the protocol" if model else ""
    if folder == PROJECT and (departure := departure or _departure(notebooks, splits, new_protocol)):
        if out is not None:
            raise InputError(f"{departure}, so the published results must stay as they are. Choose another --out.")
        folder = PROJECT / TRIAL
        print(f"{departure}, so this run goes to {folder}. The published results stay as they are.", flush=True)
    if cohort is not None:
        overrides["cohorts"] = [_checked_cohort(cohort, folder)]
    short_of_data = [] if demo or cohort else _short_of_data(notebooks)
    diverted = short_of_data if folder == PROJECT else []  # only the published results need all their data
    if scheduler:
        from smallcohort.compute.cluster import connect

        with connect(scheduler):
            pass

    def run_one(notebook: Path, cores: int, stop: threading.Event) -> None:
        declared = parameters_of(notebook)
        parameters = {name: value for name, value in overrides.items() if name in declared}
        if notebook in model_files:
            parameters["model_file"] = model_files[notebook]
        if folder == PROJECT and (departure := _departure([notebook], None, new_protocol)):
            raise InputError(f"{departure}: it was saved during this run.")
        settings = Settings(PROJECT / TRIAL if notebook in diverted else folder, cache, cores, scheduler)
        try:
            outcome = run_notebook(notebook, parameters, settings, stop)
            if notebook in diverted:
                outcome += f", into {TRIAL}/ since some of its data is missing"
        except Unavailable:
            outcome = "skipped. None of its data could be downloaded."
        except MissingLibrary as reason:
            outcome = f"skipped. {reason}"
        except Unsuitable as reason:
            if folder == PROJECT:
                raise
            # What an earlier run left must not pass for this cohort's.
            outcome = f"skipped. {reason}{_install(notebook, None, folder)}"
        tqdm.write(f"{notebook.stem}: {outcome}")
        sys.stdout.flush()

    with locked(folder), locked(PROJECT / TRIAL) if diverted else nullcontext():
        run_in_turn(notebooks, run_one, jobs or cpu_count())
        print(f"Notebooks, results and figures are in {folder}")
        if cohort is not None:
            from smallcohort.compendium.manuscript import write_manuscript

            print(write_manuscript(folder, Path(overrides["cohorts"][0])))


def find_notebooks(numbers: Sequence[str] = (), folder: Path | None = None) -> list[Path]:
    """The notebooks with these numbers or names, in order; all by default. A copy such as `02_a-Copy1` is none."""
    every = sorted(
        path for path in (folder or PROJECT).glob("notebooks/*") if re.fullmatch(r"\d\d_\w+\.ipynb", path.name)
    )
    names = {name: path for path in every for name in (path.name[:2], path.stem, path.name)}
    if unknown := [number for number in numbers if number.zfill(2) not in names]:
        raise InputError(f"There is no notebook {unknown[0]!r}. Choose from {', '.join(path.stem for path in every)}.")
    return sorted({names[number.zfill(2)] for number in numbers}) or every


def run_notebook(
    source: Path, parameters: Mapping[str, Any], settings: Settings, stop: threading.Event | None = None
) -> str:
    """Execute a notebook, then replace its copy, results and figures in the output folder. A failure changes none."""
    folder = settings.out or PROJECT
    start, before, stage = time.monotonic(), source.read_bytes(), _stage(folder, source)
    protocol = _as_json(parameters_of(source) | dict(parameters))
    try:
        stage.mkdir(parents=True, exist_ok=True)
        with following(stage):
            text = execute(source, parameters, replace(settings, stage=stage), stop)
        write_atomically(stage / "results" / source.stem / PROTOCOL, protocol.encode())
        saved_meanwhile = folder == PROJECT and source.read_bytes() != before
        kept = kept_notice([set_aside(source).name] if saved_meanwhile else []) + _install(source, text, folder)
        done = f"done in {time.monotonic() - start:.0f} s{tally(stage)}"
    finally:
        shutil.rmtree(stage, ignore_errors=True)
    return f"{done}.{kept}" if kept else done


def _stage(folder: Path, source: Path) -> Path:
    return folder / ".cache" / "stage" / source.stem


def _install(source: Path, text: str | None, folder: Path) -> str:
    """Put a notebook and its staged output in place, or remove them all. Says which edited copy was kept."""
    kept, targets = [], {kind: folder / kind / source.stem for kind in ("results", "figures")}
    require_closed(file for target in targets.values() for file in target.rglob("*"))
    if folder == PROJECT and text is not None:
        write_atomically(source, text.encode())
    else:
        with _RECORD:
            kept = replace_keeping_edits(folder, {f"notebooks/{source.name}": None if text is None else text.encode()})
    for kind, target in targets.items():
        if target.exists():
            shutil.rmtree(target)
        if (staged := _stage(folder, source) / kind / source.stem).exists():
            target.parent.mkdir(exist_ok=True)
            shutil.move(staged, target)
    return kept_notice(kept)


def _departure(notebooks: Sequence[Path], splits: int | None, new_protocol: bool) -> str:
    """How a run would differ from the full protocol, in words; empty if it would not."""
    if splits:
        return f"--splits {splits} is not the full protocol"
    for notebook in notebooks:
        values, saved = json.loads(_as_json(parameters_of(notebook))), PROJECT / "results" / notebook.stem / PROTOCOL
        published = json.loads(saved.read_text("utf-8")) if saved.exists() and not new_protocol else values
        for name in published | values:
            if values.get(name) != published.get(name):
                return f"{notebook.stem} has {name} = {values.get(name)}, and the protocol {published.get(name)}"
    return ""


def _as_json(parameters: Mapping[str, Any]) -> str:
    return json.dumps(parameters, indent=1, ensure_ascii=False, default=str) + "\n"


def _output_folder(out: Path | None, demo: bool, cohort: Path | None) -> Path:
    if out is None and not (demo or cohort or INSTALLED):
        return PROJECT
    default = "demo" if demo else f"cohort-{cohort.stem}" if cohort else "public"
    folder = (out or (Path.cwd() if INSTALLED else PROJECT) / "build" / default).resolve()
    check_folder(folder)
    if folder == PROJECT and (demo or cohort):
        raise InputError("The project's own folder holds the public results. Choose another --out.")
    return folder


def _short_of_data(notebooks: Sequence[Path]) -> list[Path]:
    """Fetch the public files, and give the notebooks that lack one. With no file at all, nothing runs."""
    needs = {
        notebook: {
            file
            for name in parameters_of(notebook).get("cohorts", [])
            for file in read_roles(cohort_path(name)).public_files
        }
        for notebook in notebooks
    }
    absent, why = out_of_reach(wanted := set().union(*needs.values()))
    if absent and absent == wanted:
        raise Unavailable(why)
    if absent:
        print(why, file=sys.stderr, flush=True)
    return [notebook for notebook, files in needs.items() if files & absent]


def _checked_models(path: Path, notebooks: Sequence[Path]) -> dict[Path, str]:
    """The model file, for each of these notebooks that takes a kind of model that it holds."""
    from smallcohort.models.own import read_models

    taking = [notebook for notebook in find_notebooks() if "model_file" in parameters_of(notebook)]
    wanted = {each: MODEL_KINDS.get(each.name[:2], "classifier") for each in taking if each in notebooks}
    if not wanted:
        raise InputError(f"Only these notebooks take --model: {', '.join(each.name[:2] for each in taking)}.")
    held = {model.kind for model in read_models(path)}
    lacking = "; ".join(f"{each.name[:2]} takes a {kind}" for each, kind in wanted.items() if kind not in held)
    mismatch = f"{path.name} holds only a {' and a '.join(sorted(held))}, and notebook {lacking}."
    if held.isdisjoint(wanted.values()):
        raise InputError(mismatch)
    if lacking:
        print(f"{mismatch} Each of those runs without the file.", flush=True)
    return {each: str(path.resolve()) for each, kind in wanted.items() if kind in held}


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
