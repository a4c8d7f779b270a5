"""Dates as people save them, as days since the start of a term."""

import re
from datetime import date

import numpy as np
import pandas as pd

from smallcohort.data.reading.notations import MONTHS
from smallcohort.errors import InputError

_TIME = r"(T|,? (at )?)\d{1,2}:\d\d.*$"
_EXCEL_ZERO, _UNIX_ZERO = pd.Timestamp("1899-12-30"), pd.Timestamp("1970-01-01")
MOST_DAYS = 3000  # a larger number is a date in some program's count


def days_since(values: pd.Series, start: date | None, day_first: bool | None = None) -> np.ndarray:
    """Whole days from `start` for each text, and NaN where it is no date. A time of day and its zone are ignored.

    Small numbers are days already. Larger ones are Excel's serial dates, dates such as 20250901, or Unix times.
    """
    codes, texts = pd.factorize(values.str.replace(_TIME, "", regex=True).str.strip().str.lower())
    texts = pd.Series(texts, dtype="str")
    numeric = texts.str.fullmatch(r"-?\d+([.,]\d+)?")
    numbers = texts.where(numeric).str.replace(",", ".").astype(float)
    days = np.floor(numbers.where(numbers.abs() <= MOST_DAYS))
    counted = _from_numbers(numbers.where(days.isna()))
    dates = counted.fillna(_from_words(texts[~numeric], day_first))
    if dates.notna().any():
        if start is None:
            raise InputError("it holds dates, so the cohort file needs `start` and, with `later`, `later_start`.")
        days = days.fillna((dates - pd.Timestamp(start)).dt.days)
    return days.to_numpy()[codes]


def _from_numbers(numbers: pd.Series) -> pd.Series:
    packed = numbers.between(19_000_101, 21_001_231)
    excel = _EXCEL_ZERO + pd.to_timedelta(np.floor(numbers[numbers.between(20_000, 80_000)]), unit="D")
    seconds = numbers.mask(numbers > 1e11, numbers / 1000)
    unix = _UNIX_ZERO + pd.to_timedelta(seconds[seconds.between(5e8, 5e9)] // 86_400, unit="D")
    whole = numbers[packed].astype(int).astype("str")
    return excel.reindex(numbers.index).fillna(unix).fillna(pd.to_datetime(whole, format="%Y%m%d", errors="coerce"))


def _from_words(texts: pd.Series, day_first: bool | None) -> pd.Series:
    year_first = texts.str.extract(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$").astype(float)
    named = pd.DataFrame(map(_with_month_name, texts), texts.index, columns=range(3), dtype=float)
    parts = texts.str.extract(r"^(?:[^\W\d]+,? )?(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)\.?$").astype(float)
    readings = {True: _dates(parts[2], parts[1], parts[0]), False: _dates(parts[2], parts[0], parts[1])}
    if day_first is None:
        only = {order: (readings[order].notna() & readings[not order].isna()) for order in readings}
        doubtful = readings[True].notna() & (readings[True] != readings[False])
        dotted = texts[doubtful].str.contains(".", regex=False).all()  # nobody writes the month first with dots
        if only[True].any() and only[False].any():
            both = " and ".join(repr(texts[rows].iloc[0]) for rows in only.values())
            raise InputError(f"some dates have the day first and some the month, as in {both}. Export it again.")
        if doubtful.any() and not (dotted or only[True].any() or only[False].any()):
            raise InputError(
                f"day and month cannot be told apart in dates such as {texts[doubtful].iloc[0]!r}. "
                "Put day_first = true or false under its [[records]]."
            )
        day_first = not only[False].any()
    return (
        _dates(*(year_first[n] for n in range(3)))
        .fillna(_dates(*(named[n] for n in range(3))))
        .fillna(readings[day_first])
    )


def _with_month_name(text: str) -> tuple[float, float, float]:
    """From `14 Sep 2025`, `14-Sep-25` or `Sunday, September 14th, 2025`."""
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    words = re.findall(r"[^\W\d]{3,}", text)
    months = [number for word in words for number, name in enumerate(MONTHS, 1) if re.match(name, word)]
    if len(numbers) != 2 or not months:
        return np.nan, np.nan, np.nan
    day, year = sorted(numbers) if max(numbers) > 31 else numbers
    return year, months[-1], day  # the last, since a weekday such as mardi begins like a month


def _dates(year: pd.Series, month: pd.Series, day: pd.Series) -> pd.Series:
    parts = pd.DataFrame({"year": year.mask(year < 100, year + 2000), "month": month, "day": day}).dropna()
    return pd.to_datetime(parts, errors="coerce").reindex(year.index)
