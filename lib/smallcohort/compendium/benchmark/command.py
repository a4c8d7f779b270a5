"""Scoring a reader's models or predictions, and writing the leaderboard."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from tqdm import tqdm

from smallcohort.compendium.benchmark.exchange import as_files, read_predictions, score_predictions
from smallcohort.compute.parallel import in_workers
from smallcohort.data.cohort import load_cohort
from smallcohort.data.export import as_csv, read_csv
from smallcohort.data.roles import cohort_path, read_roles
from smallcohort.data.sources import public_files
from smallcohort.errors import InputError
from smallcohort.evaluation.loop import Problem, evaluate, named_models
from smallcohort.folders import check_folder, kept_notice, locked, make_private, replace_keeping_edits
from smallcohort.models.model import Model
from smallcohort.models.own import load_models
from smallcohort.paths import PROJECT
from smallcohort.settings import Settings
from smallcohort.studies.marks_score import RULE
from smallcohort.studies.schools.pools import Pool, on_tracks
from smallcohort.studies.schools.standings import FOLDER, PROTOCOL, SCORES, committed_seconds, fingerprint, leaderboard


def benchmark(model: Path | None, predictions: Path | None, export: Path | None, out: Path, jobs: int | None) -> str:
    """What `smallcohort benchmark` does. Gives the text to print."""
    folder = (export or out).resolve()
    (make_private if export else check_folder)(folder)  # the public data may not be committed anywhere
    with locked(folder), patch.dict(os.environ, Settings(folder, folder / ".cache", jobs).as_environment()):
        if export:
            kept = _write(folder, as_files(problems()))
            return f"Wrote version {PROTOCOL['version']} of the splits to {folder}.{kept}"
        scores, seconds = committed_scores(), committed_seconds()
        own = scores.head(0)
        if model:
            models = named_models(load_models(model))
            _refuse_taken([each.name for each in models], scores)
            own = score_models(models, problems())
            seconds = pd.concat([seconds, own.groupby(["track", "model"])["seconds"].mean()])
        elif predictions:
            given = read_predictions(predictions)
            _refuse_taken(given["model"].unique(), scores)
            own = score_predictions(given, problems())
        board = leaderboard(pd.concat([scores, own[SCORES]]), seconds, RULE).reset_index()
        kept = _write(folder, {"leaderboard.csv": as_csv(board), "scores.csv": as_csv(own[SCORES])})
    shown = board.to_string(index=False, na_rep="", float_format="{:.3f}".format)
    return (
        f"{shown}\n\nThis is version {PROTOCOL['version']} of the benchmark. Wrote {folder / 'leaderboard.csv'}.{kept}"
    )


def committed_scores() -> pd.DataFrame:
    """Those of notebook 11, and of the models that only the benchmark fits."""
    fitted = read_csv(PROJECT / "results" / "11_many_schools" / "scores.csv").query("converged")
    return pd.concat([fitted[SCORES], read_csv(FOLDER / "entered_scores.csv")], ignore_index=True)


def problems() -> dict[str, Problem]:
    """Each cohort on its splits, which are checked against their fingerprints."""
    names = list(PROTOCOL["cohorts"])
    print(f"Reading {len(names)} cohorts", file=sys.stderr, flush=True)
    public_files({file for name in names for file in read_roles(cohort_path(name)).public_files})
    found = dict(zip(names, in_workers(drawn, [(name,) for name in names]), strict=True))
    if changed := [name for name in names if fingerprint(found[name]) != PROTOCOL["cohorts"][name]]:
        raise InputError(f"The splits of {changed[0]} are not the benchmark's. Undo any change to its cohort file.")
    return found


def drawn(name: str) -> Problem:
    return Pool.of(load_cohort(name), PROTOCOL["pool_size"]).problem(PROTOCOL["students"], PROTOCOL["splits"])


def score_models(models: Sequence[Model], drawn: dict[str, Problem]) -> pd.DataFrame:
    """Each model's scores and CPU `seconds` on its track. A cohort on which it fails is named, and has none."""

    def on_track(problem: Problem) -> list[Model]:
        return [model for model in models if model.uses_grade == (problem.grade is not None)]

    tables: list[pd.DataFrame] = []
    failures: list[tuple[str, str, str]] = []
    for problem in tqdm(drawn.values(), "Fitting", unit="cohort"):
        run = evaluate(on_tracks(problem), on_track)
        failures += run.failures
        if run.trials:
            tables.append(run.scores.assign(seconds=run.timings["search_seconds"]).query("converged"))
    for name, rows in pd.DataFrame(failures, columns=["model", "cohort", "why"]).groupby("model", sort=False):
        where = f"{len(rows)} of {len(drawn)} cohorts, first on {rows['cohort'].iloc[0]}"
        print(f"{name} failed on {where}: {rows['why'].iloc[0]}", file=sys.stderr)
    if not tables:
        raise InputError("No model could be scored.")
    return pd.concat(tables, ignore_index=True)


def _refuse_taken(names: Sequence[str], scores: pd.DataFrame) -> None:
    if taken := set(names) & set(scores["model"]):
        raise InputError(f"The leaderboard already has a model named {min(taken)!r}. Give yours another name.")


def _write(folder: Path, files: dict[str, str]) -> str:
    return kept_notice(replace_keeping_edits(folder, {name: text.encode() for name, text in files.items()}))
