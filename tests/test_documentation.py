"""The manual's commands and code run, and its links and options exist."""

import re

import pytest
from manual import GUIDES, blocks, commands
from support import ROOT

from discrim.base.messages import flag_of
from discrim.request.options import OPTIONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "README.zh.md", *GUIDES], ids=lambda page: page.name
)
def test_links(page):
    for link in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("page", [*PAGES, ROOT / "README.zh.md"], ids=lambda page: page.name)
def test_page(page, cli):
    """The guides' commands are run in test_guides.py."""
    text = page.read_text(encoding="utf-8")
    cli("examples")
    for arguments in commands(text):
        assert cli(*arguments)
    for code in blocks(text, "python"):
        exec(code, {})


def test_every_option_is_in_the_manual():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES[1:])
    assert [name for name in OPTIONS if flag_of(name) not in text] == []


def english_pages():
    """The README and every page under docs/, less the Chinese ones, which are named NAME.zh.md."""
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    return [page for page in pages if not page.name.endswith(".zh.md")]


def test_the_english_manual_stays_short():
    """Words are counted as `wc -w` counts them. Constants and their reasons go beside the code."""
    texts = [page.read_text(encoding="utf-8") for page in english_pages()]
    assert sum(len(text.split()) for text in texts) < 20_000


def anchors_of(page):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_to_sections_lead_to_a_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        text = page.read_text(encoding="utf-8")
        for path, anchor in re.findall(r"\]\(([^)#:]*)#([^)]+)\)", text):
            if anchor not in anchors_of(page.parent / (path or page.name)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
