"""This year's numbers against last year's, column by column: put right, left out, or in doubt."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from smallcohort.warning.intake import changes
from smallcohort.warning.intake.changes import Change
from smallcohort.warning.intake.swaps import is_sure, swap_gains

INFORMATIVE = 0.3  # a correlation with the outcome, from which a column says something about the year
LEAST_PEERS = 3
SMALL_CLASS, MOST_PEERS = 20, 12
UNDECIDED = 3.0  # log-likelihood


@dataclass
class Comparison:
    """`current` has the swaps undone. `other_reading` has each column of `doubts` as if the doubt were right."""

    current: pd.DataFrame
    left_out: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    other_reading: dict[str, pd.Series] = field(default_factory=dict)
    cautions: list[str] = field(default_factory=list)


def compare_years(
    past: pd.DataFrame,
    current: pd.DataFrame,
    success: pd.Series,
    *,
    same_scale: Collection[str],
    unchanged: Collection[str],
    repeated: Iterable[list[str]],
    unfinished: bool,
) -> Comparison:
    """Both tables hold the same numeric columns. `success` rises with the outcome of each past row.

    The files themselves vouch for the `same_scale` of some columns, and the user for the `unchanged`. `repeated` lists
    those that share a header.
    """
    found = Comparison(current.copy())
    if past.columns.empty:
        return found
    _undo_swaps(
        past.drop(columns=list(unchanged), errors="ignore"), found, [names for names in repeated if len(names) > 1]
    )
    current = found.current
    with np.errstate(all="ignore"):
        shift, loading = (current.mean() - past.mean()) / past.std(), past.corrwith(success.astype(float)).fillna(0)
    values = {name: (past[name].dropna().to_numpy(), current[name].dropna().to_numpy()) for name in past}
    values = {name: pair for name, pair in values.items() if len(pair[1]) and np.ptp(pair[0])}
    counts = {name for name, (old, _) in values.items() if name not in same_scale and changes.is_count(name, old)}

    verdicts = _partly_filled(past, current)
    rescaled: dict[str, Change] = {}
    for name, (old, new) in values.items():
        change = verdicts.get(name) or changes.unset_as_zero(old, new, name in counts)
        if not change and name not in same_scale:
            change = changes.out_of_range(old, new, name in counts)
            change = change or (None if name in counts else changes.other_scale(old, new))
            rescaled |= {name: change} if change and name not in unchanged else {}
        verdicts |= {name: change} if change else {}
    marked = {name: pair for name, pair in values.items() if name not in counts and name not in same_scale}
    verdicts = _moved_alike(marked, rescaled) | verdicts

    # How much stronger this year is, by each mark that is above suspicion.
    marks = [
        name for name in values if name not in verdicts and name not in counts and abs(loading[name]) >= INFORMATIVE
    ]
    strength = (shift / loading)[marks]
    for name in (name for name in values if name in counts and name not in verdicts):
        expected = loading[name] * strength.median() if marks else None
        if change := changes.other_period(*values[name], expected, unfinished):
            verdicts[name] = change
    verdicts |= _odd_one_out(shift[marks] * np.sign(loading[marks]), current.count())
    if len(current) <= SMALL_CLASS:
        peers = loading[marks].abs().nlargest(MOST_PEERS).index
        verdicts = _unlike_its_peers(past[peers], current[peers], same_scale) | verdicts

    verdicts = {name: change for name, change in verdicts.items() if name not in unchanged}
    none_left = all(name in verdicts and verdicts[name].sure for name in past)
    for name, change in verdicts.items():
        if change.sure and not (none_left and change.factor != 1):
            found.left_out[name] = change.reason
        else:
            found.doubts[name], found.other_reading[name] = change.reason, current[name] * change.factor
    return found


def _undo_swaps(past: pd.DataFrame, found: Comparison, repeated: list[list[str]]) -> None:
    twins = {name: set(names) for names in repeated for name in names}
    settled: set[str] = set()
    for first, second, gain in sorted(
        swap_gains(past, found.current[past.columns], set(twins)), key=lambda swap: -swap[2]
    ):
        twin = second in twins.get(first, ())
        if settled & {first, second}:
            continue
        if is_sure(gain, len(found.current)) or (twin and gain > UNDECIDED):
            found.current[[first, second]] = found.current[[second, first]].to_numpy()
            found.cautions.append(
                f"{first!r} and {second!r} fit each other's place this year, so they were swapped back."
            )
            settled |= {first, second}
        elif twin and gain > -UNDECIDED:
            reason = "It shares its header with another column, and the two may have changed places. Rename them."
            found.doubts |= dict.fromkeys((first, second), reason)
            found.other_reading |= {first: found.current[second], second: found.current[first]}


def _moved_alike(marks: dict[str, tuple[np.ndarray, np.ndarray]], verdicts: dict[str, Change]) -> dict[str, Change]:
    """Marks on one scale change together: one that moved as far as a suspect on its old scale shares its verdict."""
    moves = {name: new.mean() / old.mean() for name, (old, new) in marks.items() if old.min() >= 0 < new.mean()}
    moves = {name: np.log(ratio) for name, ratio in moves.items() if abs(np.log(ratio)) > 0.25}
    suspects = [name for name in moves if name in verdicts]
    return {
        name: verdicts[suspect]._replace(reason=f"It has moved as {suspect!r} has, as if marked on another scale.")
        for suspect in sorted(suspects, key=lambda name: verdicts[name].sure)[-MOST_PEERS:]
        for name in moves
        if abs(moves[name] - moves[suspect]) < 0.3 and 0.8 < marks[name][0].max() / marks[suspect][0].max() < 1.25
    }


def _partly_filled(past: pd.DataFrame, current: pd.DataFrame) -> dict[str, Change]:
    """Last year a blank meant missed work. Where it now means "not marked yet", it would raise the risk."""
    present = current[current.notna().mean(axis=1) >= 0.5]
    now, usual = present.isna().mean(), past.isna().mean()
    error = np.sqrt((usual + 0.05) * (1.05 - usual) / max(len(present), 1))
    partly = now[now - usual > np.maximum(0.3, 4 * error)]
    return {
        name: Change(f"It is blank for {share:.0%} of this year's students, as if not all marked yet.")
        for name, share in partly.items()
    }


def _odd_one_out(moves: pd.Series, rows: pd.Series) -> dict[str, Change]:
    """One mark that moved far while all the others stayed says more about that test than about the students."""
    if len(moves) <= LEAST_PEERS:
        return {}
    name = moves.abs().idxmax()
    others = moves.drop(name) * np.sign(moves[name])
    if abs(moves[name]) - max(others.median(), 0) < 1 + 3 / np.sqrt(rows[name]) or others.max() > abs(moves[name]) / 2:
        return {}
    return {name: Change("It is far from last year's while the other marks are not, as if it were another test.")}


def _unlike_its_peers(past: pd.DataFrame, current: pd.DataFrame, same_scale: Collection[str]) -> dict[str, Change]:
    """The one mark that the same students' other marks explain worst, if another scale would explain it."""
    if past.shape[1] < 2:
        return {}
    precision = np.linalg.inv(np.corrcoef(past.fillna(past.mean()), rowvar=False) + 0.05 * np.eye(past.shape[1]))
    spread = past.std() / np.sqrt(np.diag(precision))
    surprise = pd.Series(
        precision @ ((current.mean() - past.mean()) / past.std()) / np.sqrt(np.diag(precision)), past.columns
    )
    name = surprise.abs().idxmax()
    mean, old = current[name].mean(), past[name].dropna().to_numpy()
    if name in same_scale or len(np.unique(old)) < 5:
        return {}
    change = changes.unlike_other_marks(
        old, mean, mean - surprise[name] * spread[name], spread[name], current[name].count()
    )
    return {name: change} if change else {}
