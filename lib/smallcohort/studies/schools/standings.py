"""The open benchmark: its fixed splits, its committed scores, and the table that ranks them."""

import tomllib
from collections.abc import Iterable
from hashlib import sha256

import numpy as np
import pandas as pd

from smallcohort.data.export import read_csv
from smallcohort.evaluation.loop import Problem
from smallcohort.paths import PROJECT
from smallcohort.studies.schools.evidence import by_source, minus, over_sources

FOLDER = PROJECT / "data" / "benchmark"
PROTOCOL = tomllib.loads((FOLDER / "splits.toml").read_text("utf-8"))
SCORES = ["source", "cohort", "track", "model", "split", "auc"]


def fingerprint(problem: Problem) -> str:
    """Changes with any student's outcome, and with who trains, checks and tests in any split."""
    parts = [problem.y, *(rows for split in problem.splits for rows in (split.train, split.inner[0][1], split.test))]
    return sha256(repr([np.asarray(part, dtype=int).tolist() for part in parts]).encode()).hexdigest()[:16]


def entered_scores(problems: Iterable[Problem]) -> pd.DataFrame:
    """The committed scores of the models that `make all` does not fit, on those problems that are the benchmark's."""
    known = set(PROTOCOL["cohorts"].values())
    names = [problem.labels["cohort"] for problem in problems if fingerprint(problem) in known]
    entered = read_csv(FOLDER / "entered_scores.csv")
    return entered[entered["cohort"].isin(names)]


def committed_seconds() -> pd.Series:
    """By track and model, the mean CPU seconds to tune, fit and predict once."""
    return read_csv(FOLDER / "cpu_seconds.csv").set_index(["track", "model"])["seconds"]


def leaderboard(scores: pd.DataFrame, seconds: pd.Series, baseline: str) -> pd.DataFrame:
    """By track and model: the mean `auc`, the `gain` over the baseline with its interval, and the mean `rank`.

    Sources without the baseline sit out. A model that lacks any other source has no rank, and comes last.
    """
    gains = minus(scores, scores[scores["model"] == baseline], on=["track"])
    aucs = by_source(gains, ["track", "model"], "auc")["mean"]
    board = over_sources(gains, ["track", "model"]).rename(columns={"mean": "gain"})
    complete = board["sources"] == board.groupby("track")["sources"].transform("max")
    places = aucs[complete.reindex(aucs.index.droplevel("source")).to_numpy()].groupby(["track", "source"])
    board.insert(0, "auc", aucs.groupby(["track", "model"]).mean())
    board = board.assign(rank=places.rank(ascending=False).groupby(["track", "model"]).mean(), complete=complete)
    board = board.sort_values(["track", "complete", "gain"], ascending=False)
    return board.drop(columns="complete").assign(**{"cpu seconds": seconds})
