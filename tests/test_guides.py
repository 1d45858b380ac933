"""Each guide's commands give the figures that it quotes, and the labels that it names exist."""

import re
import runpy
from pathlib import Path

import docx
import pytest
from manual import GUIDES, READMES, blocks, commands, figures_not_in, language_of, prose
from support import EXAMPLES, ROOT

from discrim.base.messages import LANGUAGES, catalog, flag_of
from discrim.request.options import OPTIONS

every_guide = pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.name)


def word_reports(folder):
    """Return the text of the folder's Word files, with a line for each paragraph and table row."""
    lines = []
    for path in folder.glob("*.docx"):
        report = docx.Document(path)
        lines += [paragraph.text for paragraph in report.paragraphs]
        for table in report.tables:
            lines += [" ".join(cell.text for cell in row.cells) for row in table.rows]
    return "\n".join(lines)


@every_guide
def test_the_commands_give_the_quoted_figures(guide, cli):
    text = guide.read_text(encoding="utf-8")
    cli("examples")
    printed = [cli(*arguments) for arguments in commands(text)]
    output = "\n".join([*printed, word_reports(Path.cwd())])
    assert figures_not_in(output, text) == []


def test_a_wrong_figure_is_noticed():
    output = "AUC 0.9041 0.806\naccuracy 82.9%"
    assert figures_not_in(output, "| AUC | 0.904 | 0.806 |\n准确率为82.9%") == []
    for wrong in ("0.905", "82.9", "−0.806", "0.8060", "| 0.806 | 0.904 |", "0.806 to 82.9%"):
        assert figures_not_in(output, wrong), wrong


@every_guide
def test_the_bold_words_are_labels_on_the_page(guide):
    """A long label may be named by its first words."""
    column = LANGUAGES.index(language_of(guide))
    catalogs = [catalog(name) for name in ("page", "option", "choice", "report")]
    labels = tuple(texts[column] for entries in catalogs for texts in entries.values())
    named = re.findall(r"\*\*(.+?)\*\*", prose(guide.read_text(encoding="utf-8")))
    assert [name for name in named if not any(each.startswith(name) for each in labels)] == []


@every_guide
def test_the_options_files_and_rows_that_it_shows_exist(guide):
    text = guide.read_text(encoding="utf-8")
    flags = {flag_of(name) for name in OPTIONS} | {"--lang", "--out", "--predictions", "--save"}
    assert set(re.findall(r"--[a-z][a-z-]+", text)) <= flags

    files = [EXAMPLES / name for name in re.findall(r"\w+\.csv", text)]
    rows = {row for file in files for row in file.read_text(encoding="utf-8-sig").splitlines()}
    assert set("".join(blocks(text, "text")).splitlines()) <= rows


@pytest.mark.parametrize("page", [*READMES, *GUIDES], ids=lambda page: page.name)
def test_commands_mean_the_same_in_windows_shells(page):
    """Outside double quotes, these characters are special to cmd or PowerShell, or only to sh."""
    for line in "".join(blocks(page.read_text(encoding="utf-8"), "sh")).splitlines():
        unquoted = re.sub(r'"[^"$%`\\]*"', "", line)
        assert not re.search(r"""[\\'"`$%^&|<>(){},;@*#]""", unquoted), line


def test_the_guides_are_short_and_in_both_languages():
    english = [guide for guide in GUIDES if language_of(guide) == "en"]
    lengths = [len(guide.read_text(encoding="utf-8").split()) for guide in english]
    assert max(lengths) <= 550
    assert sum(lengths) <= 2600
    assert len(READMES[0].read_text(encoding="utf-8").split()) < 600
    for page in (READMES[0], *english):
        twin = page.with_suffix(".zh.md")
        assert f"({twin.name})" in page.read_text(encoding="utf-8")
        assert f"({page.name})" in twin.read_text(encoding="utf-8")


def test_the_simulated_examples_are_what_their_script_writes():
    script = runpy.run_path(str(ROOT / "tools" / "simulate_examples.py"))
    for name, content in script["example_files"]():
        assert (EXAMPLES / name).read_bytes() == content, name
