"""Each column's kind: a mark, conduct, or a circumstance. Whatever is not plainly one of the first two is the third."""

import re

import numpy as np
import pandas as pd

from smallcohort.data.roles import KINDS, Roles
from smallcohort.data.scales import as_points, scale_of
from smallcohort.data.spelling import names_an_id, words
from smallcohort.data.year import Year

MARK, CONDUCT, CIRCUMSTANCE = KINDS
SAMPLE_ROWS = 20_000
FEW = 6  # whole numbers with no more values than this may be codes
# How closely a number under an unknown header must follow the outcome to pass for a mark, and one that may be a code.
FOLLOWS, CODES_FOLLOW = 0.3, 0.5


def _any_of(*choices: str) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(choices)})\d*\b")


_PROTECTED = _any_of(
    r"sex[eo]?|gender|g[eéê]nero|geschlecht|(fe)?male|m f|f m|transgender|sexual(ity)?|orientation|pregnan\w+",
    r"t?ethni\w+|etnia|race|racial|ra[cç]a|raza|hispanic|latin[oax]|^(white|black|asian)$|minority",
    r"indigenous|aboriginal|caste",
    r"nationality|nacionalidad\w?|citizenship|immigra\w+|migra\w+|refugee|country of birth|birth country",
    r"disab\w+|discapacidad|behinderung|handicap|send?|iep|special (educational )?needs?|special education",
    r"religions?|religi[oóã]\w*|faith|konfession",
)
_PRIVATE = _any_of(
    r"depriv\w+|idaci|imd|simd|polar|ses|socio ?economic|poverty|income|disadvantage\w*|adhd|autis\w+",
    r"anxiety|depression|stress|well ?being|trauma|aces?|sdq|bmi|nurse|therapy|caring|hardship|housing",
    r"fsm|frl|frpm|(free|reduced) (\w+ )?(meals?|lunch)|meal|^lunch( status)?$|premium|pp|pell|bursary",
    r"looked after|p?lac|cla|in care|care (leaver|experienced|status)|foster\w*|adopted|carer|homeless\w*|mc kinney",
    r"ehcp?|504|sp ?ed|asd|semh|dyslex\w+|medical|medication|health|diagnos[ie]s|counsell?ing|access arrangements?",
    r"safeguarding|child (protection|in need)|cin|cp|social (worker|care|services)|vulnerable|benefits?|title i",
    r"eal|ell?|esl|lep|english (language )?learner|(home|first|native) language|mother tongue|first gen\w*",
    r"learning difficult\w+|accommodations|fee waiver|prison|single parent|language spoken|early help|ci c|pronouns",
    r"sozialhilfe|förderbedarf|boursier|financial aid|postcode|hospital|food ?bank|arrears|cpoms|phq|gad",
    r"asylum|visa|travell?er|roma|gypsy|tribal|veteran|military|service child\w*|marital|lgbt\w*",
)
_BACKGROUND = _any_of(
    r"parent\w*|mother\w*|father\w*|guardian|family|household|siblings?|[mf]edu|occupation|job|age|birth|born",
    r"post ?code|zip|distance|travel\w*|commute|sleep|year (level|group)|employ\w*|worked|paid work",
)
_CONDUCT = _any_of(
    r"absen\w*|attend\w*|present|logins?|logons?|lates?|tard\w+|days|visits|views|clicks|sessions|hours|minutes",
    r"count|missed|missing|detentions?|suspensions?|posts|(de)?merits|incidents|referrals|behaviou?r|effort",
    r"submissions|submitted|completed|done|downloads|failures|attempts|study ?time|participation|engagement",
    r"fehl\w+|falta\w*|asistencia|anwesenheit",
)
_WORK = _any_of(
    r"grades?(?! level)|marks?|scores?|tests?|exams?|quiz\w*|studies|essay|project|assignment|homework|hw|lab|task",
    r"paper|check|problem set|coursework|practical|oral|assessment|exercise|mock|midterm|\w*gpa|average",
    r"notas?|note|klausur|prueba",
)
_RESULT = _any_of(
    r"term|period|semester|unit|points|results?|[gpqt] ?\d+|ks ?\d|gcse|[pl]?sat[vm]?|act|[a-z]+score",
    r"math\w*|algebra|geometry|english|reading|writing|science|biology|chemistry|physics|history|geography",
)


def kinds_of(year: Year, roles: Roles, success: pd.Series) -> dict[str, str]:
    """As the cohort file declares, or the export states, or else by header and values. `success` is the outcome."""
    success = success.sample(SAMPLE_ROWS, random_state=0) if len(success) > SAMPLE_ROWS else success
    table = year.table.drop(columns=roles.outcome)
    table = table.loc[success.index] if len(success) else table
    ordered = {name: as_points(table[name]) for name in table.select_dtypes("category")}
    numbers = table.assign(**ordered).select_dtypes("number")
    values = dict(zip(numbers, numbers.to_numpy(float, na_value=np.nan).T, strict=True))
    # Of many columns of noise, some follow the outcome by luck. Calling those marks would flatter the model.
    luck = np.sqrt(2 * np.log(20 * max(len(values), 1)) / len(table))
    stated = dict.fromkeys([*year.headers.work, *year.headers.maxima, *roles.earlier_grades], MARK) | year.kinds

    def kind(name: str) -> str:
        header = " ".join(words(year.headers.titles.get(name, name)))
        known = values[name][~np.isnan(values[name])] if name in values else np.empty(0)
        distinct = len(np.unique(known))
        is_result = _WORK.search(header) or _RESULT.search(header)
        is_numbered = is_result and re.search(r"\d", header)  # as a question is, which may be right or wrong
        if name in stated and (distinct > 5 or name in year.summaries or not is_sensitive(table[name])):
            return stated[name]
        if name in roles.nominal or names_an_id(name) or is_sensitive(table[name]) or not distinct:
            return CIRCUMSTANCE
        if (distinct <= 2 and not is_numbered) or _is_about(_BACKGROUND, header):
            return CIRCUMSTANCE
        if _CONDUCT.search(header):
            return CONDUCT
        if is_result:
            return MARK
        with np.errstate(all="ignore"):
            follows = abs(numbers[name].rank().corr(success.rank())) if len(success) else 0
        may_be_codes = distinct <= FEW and not (known % 1).any() and name not in ordered
        if not follows >= max(CODES_FOLLOW if may_be_codes else FOLLOWS, luck):
            return CIRCUMSTANCE
        return CONDUCT if _is_count(known) else MARK

    return {name: roles.kinds.get(name) or kind(name) for name in table}


def withheld_columns(table: pd.DataFrame, kinds: dict[str, str], use: list[str]) -> dict[str, str]:
    """Of the usable columns, the circumstances that do not predict unasked, each with the reason."""
    circumstances = [name for name in table if kinds[name] == CIRCUMSTANCE and name not in use]
    has_marks = any(kinds[name] == MARK for name in table)
    reasons = dict.fromkeys(circumstances if has_marks else (), "It is a circumstance, and there are marks to go by.")
    sensitive = [name for name in circumstances if is_sensitive(table[name])]
    return reasons | dict.fromkeys(sensitive, "It is headed as sensitive, so it is audited, and not used to predict.")


def is_quotable(year: Year, roles: Roles, name: str) -> bool:
    """Whether a value may stand beside a student's name: on request, or if the file says that it is work or conduct.

    A number that merely follows the outcome may be an income or a code, whatever kind it was given.
    """
    if name in roles.use or year.kinds[name] == CIRCUMSTANCE:
        return name in roles.use
    if name in year.dated or name in year.headers.work or name in year.headers.maxima:
        return True
    header = " ".join(words(year.headers.titles.get(name, name)))
    is_known = any(topics.search(header) for topics in (_WORK, _RESULT, _CONDUCT)) or header[-1:].isdigit()
    return is_known and not any(topics.search(header) for topics in (_PROTECTED, _PRIVATE, _BACKGROUND))


def _is_count(values: np.ndarray) -> bool:
    """Whole numbers that pile up near zero, with a long tail."""
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    return bool(low >= 0 and not (values % 1).any() and high - middle > 1.4 * (middle - low) and high > 2 * middle)


def is_protected(column: pd.Series) -> bool:
    """Sex, ethnicity, nationality, disability, religion and the like."""
    if column.dtype.kind in "iufb":
        return _is_about(_PROTECTED, column.name) and column.nunique() <= 60
    answers = {str(value).lower() for value in column.head(200).dropna().unique()} - {"x", "u", "o", "other"}
    is_subject = scale_of(column) and "religi" in str(column.name).lower()
    return answers in ({"m", "f"}, {"male", "female"}) or (_is_about(_PROTECTED, column.name) and not is_subject)


def is_sensitive(column: pd.Series) -> bool:
    """A protected characteristic, or poverty, care, health or home language. Each country has its own initials."""
    is_flag = re.fullmatch("[A-Z]{2,5}", str(column.name)) and column.nunique() <= 2
    return bool(is_flag) or _is_about(_PRIVATE, column.name) or is_protected(column)


def _is_about(topics: re.Pattern[str], header: object) -> bool:
    """An essay on poverty is school work, and a poverty score is not."""
    text = " ".join(words(header))
    return bool(topics.search(text)) and not _WORK.search(text.replace("score", ""))
