"""Tiny cohorts drawn from a larger one, where the students left out tell how good each model really is."""

from dataclasses import replace
from typing import Any

import numpy as np

from smallcohort.evaluation import tiny_protocol as protocol
from smallcohort.evaluation.splits import Split
from smallcohort.evaluation.tiny_protocol import FAMILIES, Sample
from smallcohort.models.tiny import FIXED_SVM

MOST_LEFT_OUT = 1000
SOUND = "One SVM, fixed in advance"  # nothing is chosen, and the indicators come from the training rows


def draw(pool: Sample, size: int, seed: int) -> tuple[Sample, Split]:
    """`size` random students as training rows, and up to 1,000 of the others as test rows."""
    order = np.random.default_rng([size, seed]).permutation(np.unique(pool.students))
    sample = pool.take(np.isin(pool.students, order[: size + MOST_LEFT_OUT]))
    drawn = np.isin(sample.students, order[:size])
    return sample, Split(np.flatnonzero(drawn), np.flatnonzero(~drawn))


def claimed_and_real(pool: Sample, size: int, seed: int, indicators: int) -> list[dict[str, Any]]:
    """For each model, what the paper's protocol reports on one drawn cohort, and its accuracy on the others.

    `indicator_gain` is real accuracy on the indicators minus that on all features. It is averaged over the model's
    candidates, since the chosen one was tuned on the indicators.
    """
    sample, split = draw(pool, size, seed)
    cohort, actual = sample.take(split.train), sample.y[split.test]
    claims = protocol.paper_predictions(cohort, indicators)
    real, unselected = ((protocol.fit_and_predict(sample, split, n) == actual).mean(axis=1) for n in (indicators, None))
    fixed = protocol.unleaked_predictions(cohort, indicators, learners=[FIXED_SVM])[0]
    fixed_real = (protocol.fit_and_predict(sample, split, indicators, [FIXED_SVM])[0] == actual).mean()

    shared = {"draw": seed, "largest_band": np.bincount(actual).max() / len(actual)}
    rows = [
        {"model": model, "chosen": protocol.CANDIDATES["model"][best], **protocol.paper_metrics(cohort.y, claims[best])}
        | {"real": real[best], "indicator_gain": (real - unselected)[members].mean(), **shared}
        for (model, members), best in zip(FAMILIES.items(), protocol.winners(claims, cohort.y), strict=True)
    ]
    return [*rows, {"model": SOUND, **protocol.paper_metrics(cohort.y, fixed), "real": fixed_real, **shared}]


def on_shuffled_grades(pool: Sample, size: int, seed: int, indicators: int) -> list[dict[str, Any]]:
    """What each model reports on a drawn cohort whose grades have been shuffled, so that nothing can be learned."""
    sample, split = draw(pool, size, seed)
    cohort = sample.take(split.train)
    cohort = replace(cohort, y=np.random.default_rng(seed).permutation(cohort.y))
    claims = protocol.paper_predictions(cohort, indicators)
    reported = dict(zip(FAMILIES, claims[protocol.winners(claims, cohort.y)], strict=True))
    reported[SOUND] = protocol.unleaked_predictions(cohort, indicators, learners=[FIXED_SVM])[0]
    return [{"model": model, **protocol.paper_metrics(cohort.y, predicted)} for model, predicted in reported.items()]


def winner_at_size(pool: Sample, size: int, seed: int, indicators: int) -> dict[str, float]:
    """The claimed and real accuracy of the protocol's winner, chosen on five folds to keep large sizes affordable."""
    sample, split = draw(pool, size, seed)
    cohort = sample.take(split.train)
    claimed = (protocol.paper_predictions(cohort, indicators, protocol.INNER_FOLDS) == cohort.y).mean(axis=1)
    real = protocol.fit_and_predict(sample, split, indicators)[claimed.argmax()] == sample.y[split.test]
    return {"students": size, "claimed": claimed.max(), "real": real.mean()}
