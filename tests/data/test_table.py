import zipfile
from html import escape
from pathlib import Path
from unittest import mock

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smallcohort.data.encoding import TableEncoder
from smallcohort.data.outcome import read_outcome
from smallcohort.data.reading import formats, layout
from smallcohort.data.reading import table as reading
from smallcohort.data.reading.table import read_table
from smallcohort.data.scales import as_points
from smallcohort.errors import InputError

CLEAN = pd.DataFrame(
    {
        "Student ID": ["007", "012", "130", "244", "318", "401"],
        "Name": ["José Sá", "Lee, Ann", "Zoë O’Neil", "Max", "Inês", "Søren"],
        "Support": ["None", "Tutor", "None", "Tutor", np.nan, "None"],
        "Income": [950, 12500, 1200, 48000, 7000, 31000],
        "Term 1": [12.5, 8.0, np.nan, 15.25, 9.5, 11.0],
        "Final": [13, 7, 10, 16, 9, 12],
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CSV.splitlines(keepends=True)
BODY = "".join(ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "class.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def column(read, cells):
    return read("Row\tMark\n" + "".join(f"r{row}\t{cell}\n" for row, cell in enumerate(cells)))["Mark"]


SAVED = {
    "clean": CSV,
    "BOM": CSV.encode("utf-8-sig"),
    "cp1252": CSV.encode("cp1252"),
    "UTF-16 with tabs": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "UTF-16 without BOM": CSV.encode("utf-16-le"),
    "decomposed accents": CSV.replace("é", "e\u0301"),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "doubled line ends": CSV.replace("\n", "\r\r\n"),
    "pipes": CLEAN.to_csv(index=False, sep="|"),
    "decimal commas": "sep=;\n" + CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands commas": CLEAN.assign(Income=CLEAN["Income"].map("£{:,}".format)).to_csv(index=False),
    "thousands points": CLEAN.assign(Income=[f"{x:,}".replace(",", ".") for x in CLEAN["Income"]]).to_csv(
        index=False, sep=";", decimal=","
    ),
    "title": "Year 9, spring\nSchool:,North\n\n" + CSV,
    "group headings": "Who,,Home,,Grades,\n" + CSV,
    "repeated group headings": "Who,Who,Home,Home,Grades,Grades\n" + CSV,
    "units": HEADER + ",,,pounds,points,points\n" + BODY,
    "empty rows": HEADER + ",,,,,\n" + "\n  \n".join(ROWS),
    "empty columns": "".join(f",{line},,\n" for line in CSV.splitlines()),
    "repeated header": HEADER + "".join(ROWS[:3]) + HEADER + "".join(ROWS[3:]),
    "average and footnote": CSV + "Class average,,,,11.2,11.1\n\nExported on 3 May by the office\n",
    "spaces and case": CSV.replace("Final", " Final ").replace("None,31000", " NONE\u00a0, 31000"),
    "protected ids": CSV.replace("007", '="007"'),
    "Canvas": HEADER + ",,,,Manual Posting,\n    Points Possible,,,,20,20\n" + BODY + ',"Student, Test",,,0,0\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_text_files_give_the_clean_result(read, form):
    pd.testing.assert_frame_equal(read(SAVED[form]), CLEAN)


def write_ods(table, path, number_type="float"):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{escape(value)}</text:p></table:table-cell>'
        typed = "" if pd.isna(value) else f' office:value-type="{number_type}" office:value="{value}"'
        return f"<table:table-cell{typed}/>"

    rows = [list(table), *table.astype(object).to_numpy().tolist()]
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="A">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


@pytest.mark.parametrize(
    "write",
    [
        lambda table, path: table.to_excel(path, index=False, startrow=2, startcol=1),
        lambda table, path: table.set_index("Student ID").to_parquet(path),
        write_ods,
    ],
    ids=["xlsx", "parquet", "ods"],
)
def test_other_formats_give_the_clean_result_whatever_their_name(tmp_path, write):
    write(CLEAN, tmp_path / "class.xlsx")
    pd.testing.assert_frame_equal(read_table(tmp_path / "class.xlsx"), CLEAN)


def test_percentages_in_ods(tmp_path):
    write_ods(pd.DataFrame({"Name": ["a", "b"], "Present": [0.85, 1]}), tmp_path / "a.ods", "percentage")
    assert read_table(tmp_path / "a.ods")["Present"].tolist() == [85, 100]


def test_xls():
    table = read_table(Path(__file__).parents[1] / "files" / "class.xls")
    pd.testing.assert_frame_equal(table, CLEAN.assign(Present=[85, 100, 7, 50, 62, 99]))


def test_a_workbook_keeps_percentages_and_three_decimals(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Cover page"
    sheet = book.create_sheet("Marks")
    for row, values in enumerate([("Present", "Share", "GPA", "Typed"), (0.85, 0.85, 3.125, "1,5"), (1, 1, 2.375, 2)]):
        for position, value in enumerate(values):
            sheet.cell(row + 3, position + 2, value).number_format = "0%" if position == 0 else "General"
    book.save(tmp_path / "a.xlsx")
    expected = {"Present": [85, 100], "Share": [0.85, 1], "GPA": [3.125, 2.375], "Typed": [1.5, 2]}
    assert read_table(tmp_path / "a.xlsx").to_dict("list") == expected

    book.copy_worksheet(sheet).title = "Other class"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="'Marks' and 'Other class' could both"):
        read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["85.00 %", "-", "7%"], [85, np.nan, 7]),
        (["17.00 (85.00 %)", "9.00 (45.00 %)"], [17, 9]),
        (["12", "EX", "0", "abs", "W", "?", "#DIV/0!"], [12, np.nan, 0, np.nan, np.nan, np.nan, np.nan]),
        (["14/20", "9,5 / 20", "07"], [14, 9.5, 7]),
        (["−3", "(2.5)", "1.5-", "１２"], [-3, -2.5, -1.5, 12]),
        (["1 200", "1,234.5", "1.234,5"], [1200, 1234.5, 1234.5]),
        (["85%", "0.9"], [85, 90]),
        (["3 h", "4 h", "2"], [3, 4, 2]),
        (["3.125", "2.375"], [3.125, 2.375]),
    ],
)
def test_marks_are_numbers(read, cells, expected):
    np.testing.assert_array_equal(column(read, cells), expected)


@pytest.mark.parametrize(
    "cells",
    [["1", "2", "3+"], ["0-10%", "10-20"], ["EU", "NA", "AS", "AF"], ["3 km", "30 kg"], ["A", "B"]],
)
def test_categories_stay_as_typed(read, cells):
    values = column(read, cells)
    assert values.dtype == "str"
    assert values.tolist() == cells


def test_codes_among_marks_are_reported(read):
    notes = read("Name,Mark\na,12\nb,abs\nc,abs\nd,W\n").attrs["notes"]
    assert notes == ["In 'Mark', these entries are no marks and count as missing: 'abs' (2), 'W' (1)."]


def test_a_cut_off_row_is_reported(read):
    assert read(CSV[:-4]).attrs["notes"] == ["Rows with fewer cells than the header were read as ending in blanks: 7."]


def test_letters_are_in_their_order(read):
    letters = column(read, ["b+", "A", "F", "B−", "W", "A*", "B"])
    assert list(letters.cat.categories) == ["F", "B-", "B", "B+", "A", "A*"]
    assert (letters < "B").tolist() == [False, False, True, True, False, False, False]


def test_text_columns_stay_as_typed(read):
    table = read("Code,Mark\n07,1\n1.50,2\nna,3\nNA,4\n", text=["code"])
    assert table["Code"].tolist() == ["07", "1.50", "na", "NA"]


def test_headers(read):
    assert list(read("ID,1,2,3\na,1,2,3\nb,2,2,1\n")) == ["ID", "1", "2", "3"]
    assert list(read(",Quiz,Quiz\n0,4,5\n1,6,7\n")) == ["Column 1", "Quiz", "Quiz (2)"]
    merged = read("Name,Term 1,,Term 2,\n,Test,Essay,Test,Oral\na,1,2,3,4\nb,5,6,7,8\n")
    assert list(merged) == ["Name", "Term 1 Test", "Essay", "Term 2 Test", "Oral"]


def test_students_are_not_mistaken_for_other_rows(read):
    table = read("Level,Name,A,B\nAverage,Al,abs,abs\nAverage,Max,1,2\nHigh,Cy,3,4\nAverage,Di,5,6\nHigh,,,\n")
    assert len(table) == 5
    assert len(read("Surname,Name,Mark\nLee,Ann,3\nSum,Wing,4\nSum,,7\n")) == 2
    assert len(read('Name,Comment,Mark\na,"good,\nand, so, on",1\nb,,2\n')) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (HEADER, "no rows under its header"),
        ("a,F,yes,3\nb,F,yes,3\nc,M,no,4\n", "Add a header row"),
        (CSV.replace('"Lee, Ann"', "Lee, Ann"), "row 3 has 7 cells but the header has 6"),
        (CSV.replace("Max", '"Max'), "row 5 opens a quotation mark"),
        ("Name;Income\na;1.250\nb;12.500\n", "'Income' has '1.250', which could be about 1 or about 1 thousand"),
        (b"PK\x03\x04 broken", "damaged"),
        (b"PAR1 broken", "damaged"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "no table"),
        ("<html><table><tr><td>1", "web page"),
    ],
)
def test_unreadable_or_ambiguous_files_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(content)
    assert "class.csv" in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("limit", ["MAX_MB", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_size_limits(read, monkeypatch, limit):
    monkeypatch.setattr(formats, limit, 0 if limit == "MAX_MB" else 5)
    with pytest.raises(InputError, match="the limit is"):
        read(CSV)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(-(10**7), 10**7), min_size=2, max_size=6), st.sampled_from([",.", ";,", "\t,", ",,"]))
def test_numbers_survive_any_separator_and_decimal_mark(tmp_path_factory, hundredths, marks):
    table = pd.DataFrame({"Up": np.array(hundredths) / 100, "Down": np.array(hundredths[::-1]) / 100})
    path = tmp_path_factory.mktemp("numbers") / "a.csv"
    table.to_csv(path, index=False, sep=marks[0], decimal=marks[1])
    pd.testing.assert_frame_equal(read_table(path), table, check_dtype=False)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["5", "U", "9", "1"], [5, 0, 9, 1]),
        (["28:45:00", "00:00:00", "0:30", "1 day, 1:00:00"], [28.75, 0, 0.5, 25]),
        (["1 hour 30 mins", "45 mins", "2h15m"], [1.5, 0.75, 2.25]),
        (["06-Oct", "0/10", "10-Oct", "01-Oct"], [6, 0, 10, 1]),
        (["10-Jun", "10-Sep", "10-Jan"], [6, 9, 1]),
        (["Dec-20", "15/20", "Mar-20"], [12, 15, 3]),
        (["approx 12", "~9", "14?", "ca. 7", "11"], [12, 9, 14, 7, 11]),
    ],
)
def test_marks_as_people_write_them(read, cells, expected):
    marks = column(read, cells)
    assert marks.tolist() == expected
    assert "'Mark'" in marks.attrs["notes"][0]


def test_decimals_that_became_dates_are_refused(read):
    with pytest.raises(InputError, match="turned into dates, such as '12"):
        column(read, ["12. Mai", "14", "09. Mrz", "11"])


@pytest.mark.parametrize(
    ("order", "rising"),
    [
        ("1 1- 2+ 2 2- 3+ 3 3- 4+ 4 4- 5 6", True),
        ("1 1- 2 2- 3 3- 4 4- 5", True),
        ("2 2+ 3- 3 3+ 4- 4 4+ 5- 5 6", False),
        ("U 3c 3b 3a 4c 4b 4a 5c", False),
        ("4- 4 4+ 5- 5 5+ 8 9", True),
    ],
)
def test_fine_grades_are_ordered_by_what_their_signs_mean(read, order, rising):
    marks = order.split()
    places = np.random.default_rng(0).integers(len(marks), size=100)
    table = read("Test,Mark\n" + "".join(f"{place * (1 if rising else -1)},{marks[place]}\n" for place in places))
    assert (np.diff(as_points(table["Mark"]).groupby(places).mean()) > 0).all()


def test_a_pass_mark_and_labels_take_in_the_fine_grades_of_their_number(read):
    rising = column(read, ["3a", "4c", "4a", "7b"])
    assert read_outcome(rising, pass_mark=4).at_risk.tolist() == [True, False, False, False]
    german = column(read, ["4-", "5+", "5", "6", "2+"])
    assert read_outcome(german, at_risk=[5, 6]).at_risk.tolist() == [False, True, True, True, False]


@pytest.mark.parametrize("order", [["low", "middle", "high"], ["A", "B", "C"]])
def test_an_ordered_categorical_keeps_its_order(tmp_path, order):
    table = pd.DataFrame({"Level": pd.Categorical(order, order, ordered=True), "Mark": [1, np.inf, 3]})
    table.to_parquet(tmp_path / "t.parquet")
    opened = read_table(tmp_path / "t.parquet")
    encoder = TableEncoder().fit(opened)
    assert encoder.transform(opened)[:, 0].tolist() == [0, 1, 2]
    assert encoder.transform(pd.DataFrame({"Level": order[2:], "Mark": 1}))[0, 0] == 2
    assert "'inf' (1)" in opened.attrs["notes"][0]


def test_a_code_page_can_be_named(read):
    content = "Uczeń;Ocena końcowa\nŁucja;4\nPaweł;5\n".encode("cp1250")
    assert list(read(content, encoding="cp1250")) == ["Uczeń", "Ocena końcowa"]
    assert "--encoding" in read(content).attrs["notes"][0]
    with pytest.raises(InputError, match="encoding 'nonsense'"):
        read(content, encoding="nonsense")


@pytest.mark.parametrize(("old", "new"), [(b"<fills", b"<fills><fill/></fills><fills"), (b"</styleSheet>", b"")])
def test_an_odd_workbook_is_read_or_gets_one_line(tmp_path, old, new):
    book = openpyxl.Workbook()
    for row in ("Name", "Present"), ("a", 0.85), ("b", 0.5):
        book.active.append(row)
    book.active["B2"].number_format = "0%"
    book.save(tmp_path / "plain.xlsx")
    with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain, zipfile.ZipFile(tmp_path / "odd.xlsx", "w") as odd:
        for name in plain.namelist():
            odd.writestr(name, plain.read(name).replace(old, new))
    if new:
        assert read_table(tmp_path / "odd.xlsx")["Present"].tolist() == [85, 50]
    else:
        with pytest.raises(InputError, match="damaged"):
            read_table(tmp_path / "odd.xlsx")


@pytest.mark.parametrize("points", [",10,20,30,", ",10,20,30,Points Possible", ",10,20,30,(read only)"])
def test_a_row_of_points_is_no_student_wherever_its_label_is(points, tmp_path):
    (tmp_path / "t.csv").write_text(f"Name,A,B,C,Note\n{points}\nAda,9,20,21,x\nBo,4,12,30,y\n")
    table = read_table(tmp_path / "t.csv")
    assert (table["Name"].tolist(), table.attrs["maxima"]) == (["Ada", "Bo"], {"A": 10, "B": 20, "C": 30})


def test_a_first_student_with_no_name_stays(tmp_path):
    (tmp_path / "t.csv").write_text("Name,A,B,C\n,10,19,30\nAda,9,20,21\nBo,4,12,30\n")
    assert len(read_table(tmp_path / "t.csv")) == 3


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*"ABFMUyn", "", "FX", "NA", "na", "Yes", "no", "No", "a b", "A_b", "abs", "null"])))
def test_the_short_cut_for_plain_words_reads_them_as_the_long_way_does(cells):
    tidied = layout.tidy(pd.DataFrame({"Answer": ["Yes" if len(cells) % 2 else "F", *cells]}, dtype="str"))
    short = reading.interpret_cells(tidied, [], ",", {})[0]
    with mock.patch.object(reading, "are_plain_words", return_value=False):
        pd.testing.assert_frame_equal(short, reading.interpret_cells(tidied, [], ",", {})[0])


@pytest.mark.parametrize(
    ("header", "encoding"), [("Schüler", "cp1252"), ("Durée", "cp1252"), ("Avaliação", "cp1252"), ("Оценка", "cp1251")]
)
def test_a_code_page_can_be_named_and_a_guess_is_told(read, header, encoding):
    rows = "".join(f"{50_000 + row};{row % 20},5\n" for row in range(300))
    content = f"ID;{header}\n{rows}".encode(encoding)
    assert list(read(content, encoding=encoding)) == ["ID", header]
    guessed = read(content)
    assert list(guessed)[1] == header.encode(encoding).decode(guessed.attrs["guessed_encoding"])


def test_a_quotation_that_is_open_at_the_end_swallows_no_last_row(read):
    with pytest.raises(InputError, match="row 3 opens a quotation mark"):
        read('Name,Mark,Note\na,1,\nb,2,"late\nc,3,\n')


def test_quoted_cells_may_follow_a_space(read):
    table = read('"Name", "Class", "Mark"\n"Lee, Ann", "9A", "12"\n"Bo", "9B, late", "7"\n')
    assert table.to_dict("list") == {"Name": ["Lee, Ann", "Bo"], "Class": ["9A", "9B, late"], "Mark": [12, 7]}


@pytest.mark.parametrize("form", ["{}/20", "{}.00 / 20.00", "{} out of 20"])
def test_a_maximum_beside_each_mark_is_stated(read, form):
    marks = column(read, map(form.format, [14, 9]))
    assert (marks.tolist(), marks.attrs["maxima"]) == ([14, 9], {"Mark": 20})
