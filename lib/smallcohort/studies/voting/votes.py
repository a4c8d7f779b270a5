"""Votes formed from their members' stored predictions, so that scoring a vote fits nothing."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from smallcohort.evaluation.compare import paired
from smallcohort.evaluation.loop import Evaluation, Problem, Trial
from smallcohort.evaluation.search import Fit
from smallcohort.evaluation.splits import Split
from smallcohort.models.model import Model


def vote(
    run: Evaluation, name: str, weights: Callable[[Problem, int], Mapping[str, float] | pd.Series | None]
) -> Evaluation:
    """A run of one new model: the mean of its members' predictions, by `weights(problem, split number)`.

    Where that gives None, there is no vote.
    """
    votes = []
    for (problem, number), predictions in _predictions(run).items():
        if (given := weights(problem, number)) is not None:
            shares = pd.Series(given, dtype=float)
            response = predictions[shares.index].to_numpy() @ (shares / shares.sum()).to_numpy()
            votes.append(Trial(problem, number, Model(name, None), Fit({}, response, 0.0, 0.0)))
    return Evaluation(tuple(votes))


def fold_pairs(problem: Problem, k: int) -> Problem:
    """For a problem on whole repeats of k folds, one split that holds out each pair of a repeat's folds.

    A model fitted without folds i and j predicts j for the inner cross-validation of outer fold i, and i for that of
    j, which halves the fits of a nested cross-validation.
    """
    pairs = [
        Split(np.intersect1d(one.train, other.train), np.union1d(one.test, other.test))
        for start in range(0, len(problem.splits), k)
        for one, other in combinations(problem.splits[start : start + k], 2)
    ]
    return replace(problem, splits=pairs)


def inner_errors(pairs: Evaluation, outer: Problem) -> list[pd.DataFrame]:
    """For each outer split, the out-of-fold errors, (training rows, models), of fits that never saw its test rows.

    `pairs` is a run over `fold_pairs`, in which the problem with `outer`'s labels is used.
    """
    errors = [
        (problem.splits[number].train, predictions.sub(problem.data.y[predictions.index], axis=0))
        for (problem, number), predictions in _predictions(pairs).items()
        if problem.labels == outer.labels
    ]
    return [
        pd.concat(table.drop(split.test) for fitted, table in errors if not np.isin(split.test, fitted).any())
        for split in outer.splits
    ]


def standardised_scores(run: Evaluation) -> pd.DataFrame:
    """The run's scores, with `mae_sd` and `rmse_sd`: errors in standard deviations of the training rows' outcome."""
    spread = np.array([trial.problem.data.y[trial.split.train].std() or np.nan for trial in run.trials])
    return run.scores.assign(mae_sd=run.scores["mae"] / spread, rmse_sd=run.scores["rmse"] / spread)


def relative(scores: pd.DataFrame, reference: str) -> pd.DataFrame:
    """The scores with `gain`: the fall in RMSE as a percentage of the reference's on the same split."""
    line = scores[scores["model"] == reference].set_index(["cohort", "split"])["rmse"].rename("line")
    return scores.assign(gain=(100 * (1 - scores["rmse"] / scores.join(line, on=["cohort", "split"])["line"])).round(6))


def gains(scores: pd.DataFrame, reference: str, models: Sequence[str]) -> pd.DataFrame:
    """`compare.paired` of that `gain`, for each cohort and model."""
    rivals = relative(scores[scores["model"].isin([reference, *models])], reference)
    found = paired(rivals, "gain", reference, ["cohort"])
    return found.sort_values("model", key=lambda names: names.map(list(models).index), kind="stable")


def _predictions(run: Evaluation) -> dict[tuple[Problem, int], pd.DataFrame]:
    """For each split of each problem, a table of test rows by models."""
    found: dict[tuple[Problem, int], dict[str, np.ndarray]] = defaultdict(dict)
    for trial in run.trials:
        found[trial.problem, trial.number][trial.model.name] = trial.predicted
    return {key: pd.DataFrame(columns, index=key[0].splits[key[1]].test) for key, columns in found.items()}
