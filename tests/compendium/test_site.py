"""The site of the committed run: as files, and in Chromium."""

import re
import shutil
import subprocess
import sys
from html import unescape
from urllib.parse import unquote

import pytest
from playwright.sync_api import sync_playwright

from smallcohort.compendium.figures import recipes
from smallcohort.paths import PROJECT


def test_the_site_builds_cleanly_links_to_its_evidence_and_works_offline_on_a_phone(tmp_path):
    for folder in ("notebooks", "results", "figures"):
        (tmp_path / folder).symlink_to(PROJECT / folder)
    command = [sys.executable, "-m", "smallcohort", "site", "--out", tmp_path]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""

    site = tmp_path / "build" / "site"
    pages = {page: page.read_text("utf-8") for page in site.rglob("*.html") if "_static" not in page.parts}
    for page, text in pages.items():
        assert "&amp;lt;" not in text, page.name
        for file, anchor in set(re.findall(r'(?:href|src)="(?!data:|https?:)([^"#?]*)[^"#]*#?([^"]*)"', text)):
            target = (page.parent / unquote(unescape(file))).resolve() if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or f'id="{anchor}"' in pages[target], (page.name, file, anchor)
    notebooks = "".join(text for page, text in pages.items() if page.parent.name == "notebooks")
    assert notebooks.count("Source table:") == len(recipes(PROJECT))
    assert "<math" in notebooks
    assert "predict_risk" in pages[site / "api.html"]

    if not (chromium := shutil.which("chromium")):
        pytest.skip("the rest needs Chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        tab, requests = browser.new_page(viewport={"width": 375, "height": 700}), []
        tab.on("request", lambda request: requests.append(request.url))
        for name in ("index", "api", "docs/your-data", "notebooks/02_small_data_benchmark", "notebooks/10_findings"):
            tab.goto((site / f"{name}.html").as_uri())
            assert tab.evaluate("document.documentElement.scrollWidth") <= 375, name
        claim = tab.locator("tr", has=tab.locator("a[href*='-cell-']")).first
        words = claim.locator("td").first.inner_text()
        claim.locator("a").click()
        tab.wait_for_url("**/*-cell-*")
        assert words in tab.locator(":target").inner_text()
        assert not tab.locator(":target .cell_input").is_visible()
        tab.locator(":target summary").click()
        assert tab.locator(":target .cell_input").is_visible()
        tab.goto((site / "search.html").as_uri() + "?q=Brier")
        tab.locator("#search-results a", has_text="Glossary").first.wait_for()
        assert all(url.startswith(("file:", "data:")) for url in requests)
