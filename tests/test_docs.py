"""The manual holds together."""

import importlib
import itertools
import re

import pytest
from samples import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def links(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        yield (page.parent / target).resolve() if target else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in links(page):
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


def test_the_leaderboard_is_whole_and_its_page_shows_it(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts/benchmarks")
    leaderboard, page = map(importlib.import_module, ("leaderboard", "leaderboard_page"))
    seeds = leaderboard.measured().set_index(["board", "table", "searcher"])["seeds"]
    for part in leaderboard.parts():
        for table, searcher in itertools.product(part.tables, part.searchers):
            assert seeds[part.board, table, searcher] >= 10
    text = page.PAGE.read_text()
    assert all(table in text for table in page.tables().values()), "Run leaderboard_page.py."
