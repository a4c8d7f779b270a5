"""The site of the committed run: as files, and in Chromium."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from html import unescape
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from smallcohort import EarlyWarning
from smallcohort.compendium.figures import recipes
from smallcohort.compendium.site.pages import write_sources
from smallcohort.paths import PROJECT
from smallcohort.plots.scorecard import scorecard
from smallcohort.study import show

README = (PROJECT / "README.md").read_text("utf-8")
LAPTOP, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 700}
TOO_WIDE = """tables => tables
    .filter(table => table.scrollWidth > table.parentElement.clientWidth + 1)
    .map(table => table.rows[0].innerText)"""


def test_the_committed_runs_site(tmp_path):
    """One test, since each worker that had a part of it would build the site again."""
    for folder in ("notebooks", "results", "figures"):
        (tmp_path / folder).symlink_to(PROJECT / folder)
    command = [sys.executable, "-m", "smallcohort", "site", "--out", tmp_path]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""

    site = tmp_path / "build" / "site"
    pages = {page: page.read_text("utf-8") for page in site.rglob("*.html") if "_static" not in page.parts}
    check_links(pages)
    check_tables_are_linked(site, pages)
    assert any("<math" in text for text in pages.values())

    if not (chromium := shutil.which("chromium")):
        pytest.skip("the rest needs Chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        tab, requests = browser.new_page(viewport=LAPTOP), []
        tab.on("request", lambda request: requests.append(request.url))
        check_front_page(tab, site)
        check_reference(tab, site)
        check_search(tab, site)
        check_every_page_fits(tab, pages)
        tab.set_viewport_size(PHONE)
        check_row_labels_stay_in_view(tab, site)
        check_scorecard_is_readable(tab, site)
        check_a_claim_leads_to_its_cell(tab, site)
        assert all(url.startswith(("file:", "data:")) for url in requests)


def check_links(pages):
    for page, text in pages.items():
        assert "&amp;lt;" not in text, page.name
        for file, anchor in set(re.findall(r'(?:href|src)="(?!data:|https?:)([^"#?]*)[^"#]*#?([^"]*)"', text)):
            target = (page.parent / unquote(unescape(file))).resolve() if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or f'id="{anchor}"' in pages[target], (page.name, file, anchor)


def check_tables_are_linked(site, pages):
    """A dead link leaves only its words, so look for the name of a saved table outside any link."""
    saved = {path.name for path in [*PROJECT.glob("results/*/*.csv"), *PROJECT.glob("data/*.csv")]}
    for page, text in pages.items():
        prose = re.sub(r"(?s)<(a|pre)\b.*?</\1>", "", text)
        if page.parent.name == "notebooks" or page.stem in ("index", "gallery"):
            assert not saved & set(re.findall(r"\w+\.csv", prose)), page.name
            assert f"results/{page.stem}/" not in prose
        assert not re.findall(r"results/\d\d\w+/\w+\.csv", prose), page.name
    notebooks = "".join(text for page, text in pages.items() if page.parent.name == "notebooks")
    for text in (notebooks, pages[site / "gallery.html"]):
        assert text.count("Source table: <a") == len(recipes(PROJECT))
    downloads = {path.read_bytes() for path in site.glob("_downloads/*/*.csv")}
    assert all(path.read_bytes() in downloads for path in PROJECT.glob("results/*/*.csv"))


def check_front_page(tab, site):
    tab.goto((site / "index.html").as_uri())
    headings = {text.rstrip("#") for text in tab.locator("article h2").all_text_contents()}
    assert headings == {"Findings", "The five papers", "The notebooks"}
    assert README.splitlines()[2][:40].replace("'", "’") in tab.locator("article").inner_text()
    table = tab.locator("article p:has-text('Source table') a").get_attribute("href")
    assert (site / table).read_bytes() == next(PROJECT.glob(f"results/*/{Path(table).name}")).read_bytes()
    links = tab.locator(".bd-sidenav a[href^='notebooks/']").evaluate_all("links => links.map(link => link.href)")
    listed = README.partition("## The notebooks")[2].partition("\n## ")[0]
    assert [Path(link).stem for link in links] == re.findall(r"notebooks/(\w+)", listed)


def check_reference(tab, site):
    tab.goto((site / "api.html").as_uri())
    assert "predict_risk" in tab.locator("#riskmodel").inner_text()
    described = tab.locator("#earlywarning dl.simple dt").all_inner_texts()
    assert set(described) == {option.name for option in fields(EarlyWarning)}
    assert "summary.json" in tab.locator("#report").inner_text()
    assert "marks" in tab.locator("#marksrule dl.simple dt").all_inner_texts()


def check_search(tab, site):
    tab.goto((site / "search.html").as_uri() + "?q=pass+mark")
    tab.get_by_text("Search finished").wait_for()
    found = tab.locator("#search-results li > a").evaluate_all("links => links.map(link => link.href)")
    assert found[0].endswith("glossary.html#pass-mark")
    assert all("/docs/" in link for link in found[:5])


def check_every_page_fits(tab, pages):
    titles = {" ".join(json.loads(path.read_bytes())["options"]["title"].split()) for path in recipes(PROJECT)}
    too_wide = {}
    for page in pages:
        tab.set_viewport_size(LAPTOP)
        tab.goto(page.as_uri())
        if tables := tab.locator("article table").evaluate_all(TOO_WIDE):
            too_wide[page.stem] = tables
        described = tab.locator(".cell_output img").evaluate_all("images => images.map(image => image.alt)")
        assert {text.replace("’", "'") for text in described} <= titles, page.name
        tab.set_viewport_size(PHONE)
        assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.name
    assert not too_wide


def check_row_labels_stay_in_view(tab, site):
    tab.goto((site / "notebooks" / "11_many_schools.html").as_uri())
    table = tab.locator("table:has(th:text-is('cpu seconds'))")
    table.scroll_into_view_if_needed()
    tab.wait_for_function(
        "table => getComputedStyle(table.parentElement).maskImage != 'none'", arg=table.element_handle()
    )
    assert table.evaluate("table => { table.parentElement.scrollLeft = 9999; return table.parentElement.scrollLeft }")
    model = table.locator("td:text-is('RiskModel')").first.bounding_box()
    assert model["x"] >= table.locator("..").bounding_box()["x"] - 1


def check_scorecard_is_readable(tab, site):
    tab.goto((site / "notebooks" / "10_findings.html").as_uri())
    figure = scorecard(pd.read_csv(PROJECT / "results" / "10_findings" / "scorecard.csv").head(), title="")
    pixels_per_inch = tab.locator("img[src$='/scorecard.png']").bounding_box()["width"] / figure.get_figwidth()
    assert min(text.get_size() for text in figure.axes[0].texts) / 72 * pixels_per_inch >= 9


def check_a_claim_leads_to_its_cell(tab, site):
    tab.goto((site / "notebooks" / "10_findings.html").as_uri())
    claim = tab.locator("tr", has=tab.locator("a[href*='-cell-']")).first
    words = claim.locator("td").first.inner_text()
    claim.locator("a").click()
    tab.wait_for_url("**/*-cell-*")
    assert words in tab.locator(":target").inner_text()
    assert not tab.locator(":target .cell_input").is_visible()
    tab.locator(":target summary").click()
    assert tab.locator(":target .cell_input").is_visible()


@pytest.mark.parametrize(("cohorts", "labels"), [(["A", "B"], 1), (["A", "A"], 2)])
def test_a_shown_table_marks_the_column_that_tells_its_rows_apart(cohorts, labels, monkeypatch):
    shown = []
    monkeypatch.setattr("smallcohort.study.display", lambda data, raw: shown.append(data["text/html"]))
    show(pd.DataFrame({"cohort": cohorts, "model": ["SVM", "kNN"], "gain": [-0.0001, -0.1]}))
    assert f"labels-{labels}" in shown[0]
    assert "<td>0.000</td>" in shown[0]


def test_another_runs_front_page_lists_its_own_notebooks_and_none_of_the_public_findings(tmp_path):
    run, stem = tmp_path / "run", "09_early_warning"
    for kind in ("results", "figures"):
        shutil.copytree(PROJECT / kind / stem, run / kind / stem)
    (run / "notebooks").mkdir()
    for name in (stem, "17_my_own"):
        shutil.copyfile(PROJECT / "notebooks" / f"{stem}.ipynb", run / "notebooks" / f"{name}.ipynb")

    write_sources(run, tmp_path / "source")
    front = (tmp_path / "source" / "index.md").read_text("utf-8")
    assert re.findall(r"(?m)^#+ (.*)", front) == ["The results of this run", "The notebooks"]
    assert README.splitlines()[2] not in front
    assert re.findall(r"(?m)^notebooks/(\w+)", front) == [stem, "17_my_own"]
