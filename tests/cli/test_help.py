"""The short help and the full help, in both languages."""

import re
import shlex

import pytest

from discrim.base.messages import LANGUAGES, flag_of
from discrim.base.wrapping import display_width
from discrim.methods import METHODS
from discrim.request.options import COMMAND_OPTIONS

COMMANDS = ("analyze", "predict", "compare", "export", "serve", "examples")
pytestmark = pytest.mark.parametrize("lang", LANGUAGES)


@pytest.fixture
def help_of(cli, monkeypatch, lang):
    """Gives the help as a terminal of 80 columns shows it."""
    monkeypatch.setenv("COLUMNS", "80")
    return lambda *arguments: cli(*arguments, "--lang", lang)


def listed_flags(text):
    return re.findall(r"(?m)^  (--[\w-]+)", text)


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_the_help_fits_the_screen(help_of, command):
    short = help_of(*command, "--help").splitlines()
    full = help_of(*command, "--help-all").splitlines()
    assert len(short) <= 50
    assert max(map(display_width, short + full)) < 80


@pytest.mark.parametrize("command", list(COMMAND_OPTIONS))
def test_the_short_help_leads_to_every_option(help_of, command):
    short = help_of(command, "-h")
    full = listed_flags(help_of(command, "--help-all"))
    assert set(full) >= {flag_of(name) for name in COMMAND_OPTIONS[command]}
    assert set(listed_flags(short)) < set(full)
    assert f"discrim {command} --help-all" in short
    assert str(len(full)) in short


def test_the_short_help_names_every_method(help_of):
    short = help_of("analyze", "--help")
    assert [name for name in METHODS if name not in short] == []


@pytest.mark.parametrize("command", list(COMMAND_OPTIONS))
def test_the_examples_run(cli, help_of, command):
    examples = re.findall(r"(?m)^    discrim (.*)", help_of(command, "--help"))
    assert len(examples) >= 3
    cli("examples")
    for example in examples:
        assert cli(*shlex.split(example))


def test_help_wins_over_whatever_else_is_typed(help_of):
    assert help_of("predict", "--id", "a", "--id", "b", "-h") == help_of("predict", "-h")
