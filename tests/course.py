"""An invented course, and the same marks as each system exports them. All is drawn from a seed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

WORK = {"Essay 1": 30, "Lab 1": 20, "Quiz 1": 10, "Midterm": 50, "Lab 2": 20, "Essay 2": 30, "Quiz 2": 10, "Exam": 80}
KINDS = {"Essays": ["Essay 1", "Essay 2"], "Labs": ["Lab 1", "Lab 2"], "Tests": ["Quiz 1", "Midterm", "Quiz 2", "Exam"]}
SET_SO_FAR = list(WORK)[:5]


@dataclass
class Year:
    ids: pd.Series
    marks: pd.DataFrame
    final: pd.Series  # what each student ends on, whether or not the year is finished
    absences: pd.Series
    finished: bool
    first_id: int  # of its assignments

    @property
    def shown_final(self):
        return self.final if self.finished else self.final * np.nan

    @property
    def so_far(self):
        return (100 * self.marks.sum(axis=1) / (self.marks.notna() @ pd.Series(WORK))).round(2)

    @property
    def names(self):
        return {"First": "Fn" + self.ids, "Last": "Ln" + self.ids, "Mail": self.ids + "@school.example"}


def year(seed, size=130, finished=True, stronger=0.0):
    random = np.random.default_rng(seed)
    ability = random.normal(stronger, 1, size)
    shares = (0.68 + 0.13 * ability[:, None] + random.normal(0, 0.09, (size, len(WORK)))).clip(0, 1)
    marks = (
        (pd.DataFrame(shares, columns=list(WORK)) * pd.Series(WORK)).round().mask(random.random(shares.shape) < 0.02)
    )
    final = (100 * marks.sum(axis=1) / sum(WORK.values())).round(2)
    ids = pd.Series([f"{seed + 1}{number:04}" for number in random.choice(10_000, size, replace=False)])
    absences = pd.Series(random.poisson(np.exp(2.5 - 0.35 * ability)))
    return Year(
        ids,
        marks if finished else marks[SET_SO_FAR].reindex(columns=marks.columns),
        final,
        absences,
        finished,
        40_000 * (seed + 1),
    )


def plain(year):
    return pd.DataFrame({"Student ID": year.ids}).join(year.marks).assign(**{"Final grade": year.shown_final})


def _under_header(table, *rows):
    return pd.concat([pd.DataFrame(rows, columns=table.columns), table.astype(object)])


def canvas(year):
    work = {name: f"{name} ({year.first_id + number})" for number, name in enumerate(WORK)}
    table = pd.DataFrame(
        {"Student": year.names["Last"] + ", A", "ID": year.ids + "1", "SIS User ID": year.ids, "Section": "A"}
    )
    table = table.join(year.marks.rename(columns=work))
    for kind, names in KINDS.items():
        table[f"{kind} Final Score (Autumn)"] = (100 * year.marks[names].sum(axis=1) / sum(map(WORK.get, names))).round(
            2
        )
    table["Unposted Current Score"] = year.so_far
    table["Final Score"] = (100 * year.marks.sum(axis=1) / sum(WORK.values())).round(2)
    points = ["    Points Possible", "", "", "", *WORK.values(), *["(read only)"] * 5]
    return _under_header(table, [*[""] * 4, "Manual Posting", *[""] * 12], points)


def moodle(year):
    table = pd.DataFrame(
        {"First name": year.names["First"], "ID number": year.ids, "Email address": year.names["Mail"]}
    )
    for name, most in WORK.items():
        table[f"Assignment: {name} (Real)"] = year.marks[name].map("{:.2f}".format).replace("nan", "-")
        table[f"Assignment: {name} (Percentage)"] = (100 * year.marks[name] / most).map(
            "{:.2f} %".format, na_action="ignore"
        )
    totals = {f"{kind} total (Real)": year.marks[names].sum(axis=1) for kind, names in KINDS.items()}
    return table.assign(**totals, **{"Course total (Percentage)": year.final if year.finished else year.so_far})


def brightspace(year):
    work = {name: f"{name} Points Grade <Numeric MaxPoints:{most} Weight:10>" for name, most in WORK.items()}
    table = pd.DataFrame({"OrgDefinedId": "#" + year.ids}).join(year.marks.rename(columns=work))
    table["Tests Subtotal Numerator"] = year.marks[KINDS["Tests"]].sum(axis=1)
    table["Calculated Final Grade Denominator"] = year.marks.notna() @ pd.Series(WORK)
    return table.assign(**{"Adjusted Final Grade Numerator": year.shown_final, "End-of-Line Indicator": "#"})


def blackboard(year):
    work = {name: f"{name} [Total Pts: {WORK[name]} Score] |{year.first_id + n}" for n, name in enumerate(WORK, 2)}
    table = pd.DataFrame({"Last Name": year.names["Last"], "Student ID": year.ids, "Availability": "Yes"})
    table[f"Weighted Total [Total Pts: up to 100 Percentage] |{year.first_id}"] = (
        year.final if year.finished else year.so_far
    )
    table[f"Labs [Total Pts: up to 40 Score] |{year.first_id + 1}"] = year.marks[KINDS["Labs"]].sum(axis=1)
    return table.join(year.marks.rename(columns=work))


def classroom(year):
    table = pd.DataFrame(
        {"Last Name": year.names["Last"], "First Name": year.names["First"], "Email Address": year.names["Mail"]}
    )
    table = table.join(plain(year).iloc[:, 1:])
    return _under_header(table, ["Date", "", "", *["08-Sep-25"] * 9], ["Points", "", "", *WORK.values(), 100])


def gradescope(year):
    table = pd.DataFrame({"SID": year.ids, "Email": year.names["Mail"]})
    for name, most in WORK.items():
        late = (year.absences % 30).map("{:02}:10:00".format).where(year.marks[name].notna(), "00:00:00")
        table = table.assign(
            **{name: year.marks[name], f"{name} - Max Points": most, f"{name} - Lateness (H:M:S)": late}
        )
    return table.assign(**{"Total Lateness (H:M:S)": late, "Final grade": year.shown_final})


def long(year):
    rows = plain(year).melt(["Student ID", "Final grade"], var_name="Assignment", value_name="Score")
    return rows.assign(**{"Out of": rows["Assignment"].map(WORK)}).sort_values("Student ID", kind="stable")


def long_in_other_words(year):
    return (
        long(year).drop(columns="Out of").rename(columns={"Assignment": "Tarea", "Score": "Nota"}).dropna(subset="Nota")
    )


def own_totals(year):
    """A teacher's sheet, whose sums and averages have no telling names."""
    sums = {kind: year.marks[names].sum(axis=1) for kind, names in KINDS.items() if kind != "Labs"}
    return plain(year).assign(
        **sums, Written=year.marks[KINDS["Essays"]].mean(axis=1), All=sums["Essays"] + sums["Tests"]
    )


def oneroster(year, folder):
    """Writes its two files, and returns the path of the results."""
    items = pd.DataFrame({"title": [*WORK, "Final grade"], "resultValueMax": [*WORK.values(), 100]})
    items.insert(0, "sourcedId", [f"li{year.first_id + number}" for number in items.index])
    rows = plain(year).melt("Student ID", var_name="title", value_name="score").merge(items)
    rows = rows[rows.groupby("title")["score"].transform("count") > 0]
    results = {"status": "", "lineItemSourcedId": rows["sourcedId"], "studentSourcedId": rows["Student ID"]}
    results |= {
        "scoreStatus": np.where(rows["score"].isna(), "not submitted", "fully graded"),
        "score": rows["score"].fillna(0),
    }
    folder.mkdir()
    items.to_csv(folder / "lineItems.csv", index=False)
    pd.DataFrame(results).to_csv(folder / "results.csv", index=False)
    return folder / "results.csv"
