"""The pages in Chromium, with markup and formulas in students' names."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from smallcohort import EarlyWarning
from smallcohort.data.builtin import school
from smallcohort.warning.follow_up.review import review
from smallcohort.warning.report import page as pages

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
NAMES = ["<img src=x onerror=alert(1)>", "</script><b>Bo", '=HYPERLINK("x")', "Zoë O'Neil", "W" * 70, "{{ 7 * 7 }}"]
VISIBLE = "#students tbody tr:visible"
CUT_OFF = """() => [...document.querySelectorAll('body *')].filter(each => {
    const box = each.getBoundingClientRect();
    return box.width && (box.right > innerWidth + 0.5 || (each.clientWidth && each.scrollWidth > each.clientWidth + 1
        && !each.closest('svg, select, input')));
}).map(each => each.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, current = tmp_path_factory.mktemp("report"), school.later_students(260)
    current["Name"] = [*NAMES, *(f"Pupil {number}" for number in range(254))]
    current["Class"] = ['7"><i>A', "7/B"] * 130
    warning = EarlyWarning("Final grade", 10, capacity=20, by="Class")
    for known in ["Term 2 grade", "Final grade"], ["Final grade"]:
        warning.assess(school.students(200), current.drop(columns=known)).write(folder)
    current.to_csv(folder / "outcomes.csv", index=False)
    review(folder, folder / "outcomes.csv")
    return folder


@pytest.fixture(scope="module")
def open_page():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:

        def open_page(path, **options):
            page, faults = browser.new_page(**options), []
            for event in ("pageerror", "dialog", "console"):
                page.on(event, lambda fault: faults.append(fault))
            page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
            page.goto(path.as_uri())
            assert not faults
            return page

        yield open_page


def test_without_scripts_every_student_is_there_and_names_stay_text(folder, open_page):
    page = open_page(folder / "report.html", java_script_enabled=False)
    assert page.locator(VISIBLE).count() == 260
    assert not page.locator(".controls").is_visible()
    assert all(name in page.inner_text("#students") for name in NAMES)
    assert page.locator("img, i").count() == 0


def test_a_teacher_can_search_filter_and_sort(folder, open_page):
    page = open_page(folder / "report.html")
    page.fill("#search", "zoe")
    assert [text.split("\n")[0] for text in page.locator(f"{VISIBLE} th").all_inner_texts()] == ["Zoë O'Neil"]
    page.fill("#search", "")
    page.select_option("#class", '7"><i>A')
    assert page.locator(VISIBLE).count() == 130
    page.fill("#search", "pupil")
    page.select_option("#sort", "name")
    assert [text.split("\n")[0] for text in page.locator(f"{VISIBLE} th").all_inner_texts()[:2]] == [
        "Pupil 0",
        "Pupil 2",
    ]


def test_the_capacity_control_redraws_the_list_and_what_to_expect(folder, open_page):
    page, risks = open_page(folder / "report.html"), pd.read_csv(folder / "risk.csv")["risk"]
    page.fill("#capacity", "75")
    hits = round(risks.nlargest(75).sum())
    assert page.locator("tr.flagged").count() == page.get_by_text("Flagged", exact=True).count() == 75
    assert f"about {hits} students at risk and {75 - hits} false alarms" in page.inner_text("#outlook")


@pytest.mark.parametrize("name", ["report.html", "review.html", "classes/class-7-b.html"])
@pytest.mark.parametrize(("media", "width"), [("screen", 375), ("print", 680)])  # A4 inside its margins
def test_nothing_is_cut_off(folder, open_page, name, media, width):
    page = open_page(folder / name, viewport={"width": width, "height": 800})
    page.emulate_media(media=media)
    assert page.evaluate(CUT_OFF) == []
    if name == "report.html":
        assert page.locator(VISIBLE).count() == {"screen": 200, "print": 260}[media]


def test_past_its_size_the_page_holds_the_top_of_the_list(tmp_path, open_page, monkeypatch):
    monkeypatch.setattr(pages, "MOST_LISTED", 30)
    EarlyWarning("Final grade", 10).assess(school.students(100)).write(tmp_path)
    page = open_page(tmp_path / "report.html")
    assert page.locator(f"{VISIBLE} td:first-child").all_inner_texts() == list(map(str, range(1, 31)))
    assert "The other 70 are in risk.csv" in page.inner_text("body")
