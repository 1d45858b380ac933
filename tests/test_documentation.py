"""The manual's commands and code run, and its links and options exist."""

import re
import shlex

import pytest
from support import ROOT

from discrim.base.messages import flag_of
from discrim.request.options import OPTIONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, cli):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists(), link
    cli("examples")
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, {})
            continue
        for line in code.replace("python run.py", "discrim").splitlines():
            if line.startswith("discrim") and line.split()[1] not in ("test", "benchmark"):
                assert cli(*shlex.split(line)[1:])


def test_every_option_is_in_the_manual():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES[1:])
    assert [name for name in OPTIONS if flag_of(name) not in text] == []
