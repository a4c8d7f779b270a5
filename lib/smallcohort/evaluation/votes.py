"""Votes formed from their members' stored predictions, so that scoring a vote fits nothing."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from smallcohort.evaluation.loop import Evaluation, Problem, Trial
from smallcohort.evaluation.search import Fit
from smallcohort.evaluation.splits import Split
from smallcohort.models.model import Model


def add_vote(
    run: Evaluation,
    name: str,
    weights: Callable[[Problem, int], Mapping[str, float] | pd.Series],
    where: Mapping[str, str] | None = None,
) -> Evaluation:
    """The run with one more model: the mean of its members' predictions, by `weights(problem, split number)`.

    `where` limits it to the problems with those labels.
    """
    votes = []
    for (problem, number), predictions in _predictions(run).items():
        if where and not where.items() <= problem.labels.items():
            continue
        shares = pd.Series(weights(problem, number), dtype=float)
        response = predictions[shares.index].to_numpy() @ (shares / shares.sum()).to_numpy()
        votes.append(Trial(problem, number, Model(name, None), Fit({}, response, 0.0, 0.0)))
    return Evaluation([*run.trials, *votes])


def fold_pairs(splits: Sequence[Split], k: int) -> list[Split]:
    """For repeated k-fold splits, one split that holds out each pair of a repeat's folds.

    A model fitted without folds i and j predicts j for the inner cross-validation of outer fold i, and i for that of
    j, which halves the fits of a nested cross-validation.
    """
    return [
        Split(np.intersect1d(one.train, other.train), np.union1d(one.test, other.test))
        for start in range(0, len(splits), k)
        for one, other in combinations(splits[start : start + k], 2)
    ]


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


def resampled_interval(rows: pd.DataFrame, statistic: Callable[[pd.DataFrame], float]) -> tuple[float, float, float]:
    """A statistic of one split's test rows, with the 95% percentile interval from 500 resamples of them."""
    draws = np.random.default_rng(0).integers(len(rows), size=(500, len(rows)))
    low, high = np.quantile([statistic(rows.take(draw)) for draw in draws], [0.025, 0.975])
    return float(statistic(rows)), float(low), float(high)


def _predictions(run: Evaluation) -> dict[tuple[Problem, int], pd.DataFrame]:
    """For each split of each problem, a table of test rows by models."""
    found: dict[tuple[Problem, int], dict[str, np.ndarray]] = defaultdict(dict)
    for trial in run.trials:
        found[trial.problem, trial.number][trial.model.name] = trial.predicted
    return {key: pd.DataFrame(columns, index=key[0].splits[key[1]].test) for key, columns in found.items()}
