"""Dated marks, as the averages and gaps that a teacher would recognise."""

from dataclasses import replace

import numpy as np
import pandas as pd

from smallcohort.data.reading.columns import BLANKS, MARK_CODES
from smallcohort.data.reading.dates import time_of_day
from smallcohort.data.records.events import OUT_OF, UNKNOWN, Events, Summary, ratio
from smallcohort.data.screening.impossible import IMPOSSIBLE, impossible
from smallcohort.data.screening.rescaling import other_scale
from smallcohort.data.year import REPEAT

HANDED_IN = "average of work handed in (%)"
SO_FAR = "average so far (%)"  # with work not handed in as 0: the baseline that a teacher has
EXCUSED = {"ex", "exc", "excused", "exempt", "pending", "needs grading", "not graded"}
MOST_FAULTY = 0.25  # a share of the marks
MOST_ITEMS = 40  # with more, an item gets no column of its own


def summarise_marks(years: list[Events], day: int, by_item: bool) -> list[Summary]:
    """Each year's. The first shows what the marks look like where no maximum is stated."""
    by_item = by_item and "item" in years[0].rows and years[0].rows["item"].nunique() <= MOST_ITEMS
    usual: dict[object, np.ndarray] = {}
    return [_summary(*_checked(_latest_attempts(events), usual), day, by_item) for events in years]


def _latest_attempts(events: Events) -> Events:
    if "date" in events.rows:
        dates = events.rows["date"].cat
        times = time_of_day(pd.Series(dates.categories, dtype="str"))[dates.codes]
        events = replace(events, rows=events.rows.iloc[np.lexsort((times, events.rows["day"]))])
    if "item" not in events.rows:
        return events
    return events.without(events.rows.duplicated(["student", "item"], keep="last").to_numpy(), REPEAT)


def _checked(events: Events, usual: dict[object, np.ndarray]) -> tuple[Events, np.ndarray]:
    """The records that count, with their `mark`, `stated` maximum and `top`; and the rows that were set aside.

    An item that is new to `usual` adds its marks there. A student is excused from work whose mark cannot be read.
    """
    marks, stated = events.numbers("value"), _stated_maxima(events)
    wrong, ungraded, top = np.zeros(len(marks), bool), stated == 0, stated.copy()
    if events.rows["value"].dtype.kind in "iuf":  # a built-in table
        return replace(events, rows=events.rows.assign(mark=marks, stated=stated, top=top)), wrong
    letters = not events.rows["value"].cat.categories.str.contains("[0-9]").any()
    items = events.rows["item"] if "item" in events.rows else np.zeros(len(marks))
    for item, rows in events.rows.groupby(items, observed=True).indices.items():
        rows, before = rows[~np.isnan(marks[rows]) & ~ungraded[rows]], usual.get(item, np.empty(0))
        unstated = np.isnan(stated[rows])
        wrong[rows] = False if letters else impossible(marks[rows], stated[rows], before)
        sound = np.sort(marks[rows][~wrong[rows]])
        if 2 * len(sound) < len(rows) or (unstated.any() and len(before) and other_scale(before, sound)):
            wrong[rows] = True
        elif len(sound):
            # With no stated maximum the yardstick is the same in both years, and no one student sets it.
            best = usual.setdefault(item, sound)[-2:]
            top[rows[unstated]] = best[0] or best[-1] or 1
            ungraded[rows] = len(sound) >= 10 and (sound == sound[len(sound) // 2]).mean() >= 0.95
    ungraded |= (top <= 2) & (top < np.nanmax(top, initial=0) / 4)  # a form, or a tick for taking part
    ungraded = (
        pd.Series(ungraded).groupby(np.asarray(items)).transform("any").to_numpy()
        if "item" in events.rows
        else stated == 0
    )
    ungraded = ungraded & ~ungraded.all()
    unknown = np.isnan(marks) & ~events.coded({*BLANKS, *MARK_CODES, *EXCUSED}) & ~ungraded
    wrong &= ~ungraded
    fix = "Correct them, name what they are out of with `out_of`, or list them in `skip` under its [[records]]."
    events.refuse_many(wrong | unknown, MOST_FAULTY, "a mark that cannot be right, or is on another scale", fix)
    rows = events.rows.assign(mark=np.where(wrong, np.nan, marks), stated=stated, top=top)
    counted = replace(events, rows=rows).without(ungraded, "ungraded work, or the same mark for all")
    wrong, unknown = wrong[~ungraded], unknown[~ungraded]
    named = counted.without(wrong, "an impossible value", IMPOSSIBLE)
    named = named.without(unknown[~wrong], UNKNOWN, f"{UNKNOWN}, which counts as missing")
    return replace(named, rows=counted.rows), wrong | unknown


def _summary(events: Events, set_aside: np.ndarray, day: int, by_item: bool) -> Summary:
    rows, marks = events.rows, events.rows["mark"].to_numpy()
    marked, percent = ~np.isnan(marks), 100 * marks / rows["top"].to_numpy()
    done = marked | set_aside | events.coded(EXCUSED)
    is_set, missed = events.gaps(done) if "item" in rows else (np.zeros(len(rows), bool), 0)
    missed = missed + events.total(1, ~done & ~is_set)
    own = pd.Series(percent).groupby(rows["student"].to_numpy()).agg(["last", "min"]).reindex(range(events.students))
    latest, count, points = own["last"].to_numpy(), events.total(1, marked), events.total(percent, marked)
    averages = {
        SO_FAR: ratio(points, count + missed),
        HANDED_IN: ratio(points, count),
        "latest (%)": latest,
        "lowest (%)": own["min"].to_numpy(),
        "latest minus earlier (points)": latest - ratio(points - latest, count - 1),
    }
    conduct = {"not handed in": missed, "days since the last": day - events.last_day(marked | set_aside)}
    columns, maxima = {}, {}
    for title in (title for title in rows["item"].unique() if title != "") if by_item else ():
        same = (rows["item"] == title).to_numpy()
        top = maxima[str(title)] = rows["stated"][same].max()  # classes may have sat it out of different maxima
        columns[str(title)] = events.mean(marks * np.nan_to_num(top / rows["stated"].to_numpy(), nan=1), same)
    maxima = {title: top for title, top in maxima.items() if top > 0}
    unstated = rows["stated"][marked].isna().any()
    note = f"{events.section.name!r} states no maximum, so percentages are of the best marks given." if unstated else ""
    return Summary(replace(events, rows=rows[~set_aside]), conduct, averages, columns, maxima, note=note)


def _stated_maxima(events: Events) -> np.ndarray:
    """From a column of maxima, or from marks written as 14/20 or 85%; NaN where there is none."""
    if "out_of" in events.rows:
        return events.numbers("out_of")
    values = events.rows["value"].cat
    texts = pd.Series(values.categories, dtype="str").str.replace(r"^[\d.,]+ ?%$", "/100", regex=True)
    return texts.str.extract(OUT_OF)[0].astype(float).to_numpy()[values.codes]
