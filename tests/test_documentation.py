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
