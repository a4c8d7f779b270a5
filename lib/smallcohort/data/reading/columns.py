"""Deciding what a column of cells holds: numbers, letter grades or text. All work is done on distinct values."""

import numpy as np
import pandas as pd

from smallcohort.data.letters import POINTS, as_letters
from smallcohort.data.reading import numerals
from smallcohort.data.reading.formats import cell_text
from smallcohort.data.spelling import fold, names_an_id

BLANKS = ["", "-", "--", "–", "—", "?", ".", "na", "n/a", "n.a.", "nan", "null", "<na>", "\\n"]
BLANKS += ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
# What teachers write in place of a mark.
MARK_CODES = ["abs", "absent", "ex", "exc", "excused", "exempt", "w", "wd", "withdrawn", "i", "inc", "incomplete"]
MARK_CODES += ["missing", "ng", "not graded", "ns", "not submitted", "dns", "pending", "needs grading"]
YES_NO = {"yes": "yes", "y": "yes", "true": "yes", "no": "no", "n": "no", "false": "no"}
LETTERED_GROUPS = {"class", "section", "group", "form", "house", "room", "block", "school", "campus", "turma", "classe"}
MOST_CODES = 8
MOST_CATEGORIES = 5_000


class Column:
    """One column of tidied cells, held as its distinct values and how often each occurs."""

    def __init__(self, name: str, cells: pd.Series) -> None:
        self.name = name
        self.codes, used = pd.factorize(cells.cat.codes.to_numpy())
        self.values = pd.Series(cells.cat.categories[used], dtype="str")
        self.counts = np.bincount(self.codes)
        self.lower = self.values.str.lower()
        self.blank = self.lower.isin(BLANKS).to_numpy()
        self.bare = numerals.bare(self.values)
        self.is_number = numerals.is_number(self.bare).to_numpy()

    def as_typed(self) -> pd.Series:
        return self._expand(self.values.where(self.values != ""))

    def holds_numbers(self) -> bool:
        """Whether these are numbers, perhaps with a few codes such as `abs` among them."""
        other = ~self.is_number & ~self.blank
        if not self.is_number.any():
            return not other.any()
        if self._is_code_of_digits() or (other.any() and names_an_id(self.name)):
            return False
        unknown = other & ~self.lower.isin(MARK_CODES).to_numpy()
        share = self.counts[unknown].sum() / self.counts[unknown | self.is_number].sum()
        # `3+` or `10-20` beside 1 and 2 is a category, unless it is rare enough to be a slip of the hand.
        if self.values[unknown].str.contains("[0-9]").any() and self.is_number.sum() < MOST_CODES:
            return bool(share <= 0.02)
        return bool(share <= 0.1 or (share <= 0.5 and unknown.sum() <= min(MOST_CODES, self.is_number.sum() - 1)))

    def as_numbers(self, file_marks: set[str], separator: str | None, notes: list[str]) -> pd.Series:
        numbers = numerals.to_numbers(self.bare, file_marks, separator)
        percent = self.values.str.endswith("%").to_numpy() & self.is_number
        plain = self.is_number & ~percent
        if percent.any() and plain.any() and numbers[plain].max() <= 1 and (numbers[plain] % 1).any():
            numbers[plain] = np.round(numbers[plain] * 100, 10)  # 0.85 among 85%
        self._note_codes(self.is_number, notes)
        return whole_if_possible(pd.Series(numbers[self.codes]))

    def holds_letters(self) -> bool:
        """Whether these are letter grades. Classes A to D, or just two letters, are categories."""
        if len(self.values) > 200 or fold(self.name) in LETTERED_GROUPS:
            return False
        letters = as_letters(self.values)
        unknown = letters.isna().to_numpy() & ~self.blank & ~self.lower.isin(MARK_CODES).to_numpy()
        few_unknown = self.counts[unknown].sum() <= 0.02 * self.counts.sum()
        return bool(few_unknown and (letters.nunique() > 2 or letters.str.contains(r"[-+*]").any()))

    def as_letters(self, notes: list[str]) -> pd.Series:
        letters = as_letters(self.values)
        self._note_codes(letters.notna().to_numpy(), notes)
        order = sorted(letters.dropna().unique(), key=POINTS.__getitem__)
        return self._expand(letters).astype(pd.CategoricalDtype(order, ordered=True))

    def as_categories(self) -> pd.Series:
        """Text, with each category in its commonest spelling."""
        blank = self.blank
        others = self.values[~blank]
        if len(others) > 2 and others.str.fullmatch("[A-Z]{2}").all():
            blank = blank & (self.values != "NA").to_numpy()  # a code like the others, such as a region
        values = self.values.mask(blank)
        if len(values) <= MOST_CATEGORIES and not names_an_id(self.name):
            commonest_first = values.iloc[np.argsort(-self.counts, kind="stable")].dropna()
            spelling = commonest_first.groupby(category_keys(commonest_first)).transform("first")
            values = spelling.reindex(values.index)
        return self._expand(values)

    def _is_code_of_digits(self) -> bool:
        """Ids such as 00417 lose their meaning as numbers. A mark written 07 does not."""
        digits = self.values[self.is_number]
        if not digits.str.fullmatch("[0-9]+").all():
            return False
        padded = "0[0-9]+" if names_an_id(self.name) else "0[0-9]{2,}"
        return bool(digits.str.fullmatch(f"{padded}|[0-9]{{16,}}").any())

    def _note_codes(self, understood: np.ndarray, notes: list[str]) -> None:
        is_code = ~understood & ~self.blank
        if is_code.any():
            counts = pd.Series(self.counts[is_code], index=self.values[is_code]).nlargest(MOST_CODES + 1)
            listed = [f"{code[:20]!r} ({count})" for code, count in counts.items()]
            listed[MOST_CODES:] = ["..."] * (len(listed) > MOST_CODES)
            notes.append(f"In {self.name!r}, these entries are no marks and count as missing: {', '.join(listed)}.")

    def _expand(self, distinct: pd.Series) -> pd.Series:
        return pd.Series(distinct.astype("str").array.take(self.codes))


def category_keys(categories: pd.Series) -> pd.Series:
    """A key that is equal for spellings of one category: `Yes`, `yes ` and, in a yes-or-no column, `Y` or `TRUE`."""
    keys = categories.map(fold).astype("str").str.removesuffix(".")
    return keys.map(YES_NO) if keys.isin(list(YES_NO)).all() else keys


def as_text(column: pd.Series) -> pd.Series:
    """Any column as a person would write it, so that 7.0 is `7`."""
    return column if column.dtype == "str" else column.astype(object).map(cell_text, na_action="ignore").astype("str")


def whole_if_possible(numbers: pd.Series) -> pd.Series:
    whole = bool((numbers % 1 == 0).all() and (numbers.abs() < 2**53).all())
    return numbers.astype("int64" if whole else "float64")
