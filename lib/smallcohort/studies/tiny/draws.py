"""Tiny cohorts drawn from a larger one, where the students left out tell how good each model really is."""

from dataclasses import replace

import numpy as np
import pandas as pd

from smallcohort.evaluation.splits import Split
from smallcohort.studies.tiny.protocol import Protocol, paper_metrics
from smallcohort.studies.tiny.sample import Sample

MOST_LEFT_OUT = 1000
SOUND = "One SVM, fixed in advance"  # nothing is chosen, and the indicators come from the training rows


def draw(pool: Sample, size: int, seed: int) -> tuple[Sample, Split]:
    """`size` random students as training rows, and up to 1,000 of the others as test rows."""
    order = np.random.default_rng([size, seed]).permutation(np.unique(pool.students))
    sample = pool.take(np.isin(pool.students, order[: size + MOST_LEFT_OUT]))
    drawn = np.isin(sample.students, order[:size])
    return sample, Split(np.flatnonzero(drawn), np.flatnonzero(~drawn))


def claimed_and_real(protocol: Protocol, fixed: Protocol, pool: Sample, size: int, seed: int) -> pd.DataFrame:
    """For each model, what the paper's protocol reports on one drawn cohort, and its accuracy on the others.

    `fixed` has one candidate, and is run without a leak. `indicator_gain` is real accuracy on the indicators minus
    that on all features. It is averaged over the model's candidates, since the chosen one was tuned on the indicators.
    """
    sample, split = draw(pool, size, seed)
    cohort, actual = sample.take(split.train), sample.y[split.test]
    claims, models = protocol.paper_predictions(cohort), protocol.candidates["model"]
    real, unselected, fixed_real = (
        (each.fit_and_predict(sample, split) == actual).mean(axis=1)
        for each in (protocol, replace(protocol, indicators=None), fixed)
    )
    shared = {"draw": seed, "largest_band": np.bincount(actual).max() / len(actual)}
    rows = [
        {"model": model, "chosen": models[best], **paper_metrics(cohort.y, claims[best])}
        | {"real": real[best], "indicator_gain": (real - unselected)[members].mean(), **shared}
        for (model, members), best in zip(protocol.families.items(), protocol.winners(claims, cohort.y), strict=True)
    ]
    sound = paper_metrics(cohort.y, fixed.unleaked_predictions(cohort)[0])
    return pd.DataFrame([*rows, {"model": SOUND, **sound, "real": fixed_real[0], **shared}])


def on_shuffled_grades(protocol: Protocol, fixed: Protocol, pool: Sample, size: int, seed: int) -> pd.DataFrame:
    """What each model reports on a drawn cohort whose grades have been shuffled, so that nothing can be learned."""
    sample, split = draw(pool, size, seed)
    cohort = sample.take(split.train)
    cohort = replace(cohort, y=np.random.default_rng(seed).permutation(cohort.y))
    claims = protocol.paper_predictions(cohort)
    reported = dict(zip(protocol.families, claims[protocol.winners(claims, cohort.y)], strict=True))
    reported[SOUND] = fixed.unleaked_predictions(cohort)[0]
    return pd.DataFrame({"model": model, **paper_metrics(cohort.y, predicted)} for model, predicted in reported.items())


def winner_at_size(protocol: Protocol, pool: Sample, size: int, seed: int, k: int | None) -> dict[str, float]:
    """The claimed and real accuracy of the protocol's winner, chosen on `k` folds, or by leaving one out for None."""
    sample, split = draw(pool, size, seed)
    cohort = sample.take(split.train)
    claimed = (protocol.paper_predictions(cohort, k) == cohort.y).mean(axis=1)
    real = protocol.fit_and_predict(sample, split)[claimed.argmax()] == sample.y[split.test]
    largest = np.bincount(sample.y[split.test]).max() / len(split.test)
    return {"students": size, "claimed": claimed.max(), "real": real.mean(), "largest_band": largest}
