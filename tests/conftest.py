import os
from importlib.metadata import version

import pytest
from threadpoolctl import threadpool_limits

from discrim.base.messages import LANGUAGES, Message, Translator
from discrim.cli.main import execute

if version("scikit-learn").startswith("1.6."):
    # Beside array-api-compat, its estimator checks cannot be imported without this.
    os.environ.setdefault("SCIPY_ARRAY_API", "1")


@pytest.fixture(autouse=True)
def english(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


@pytest.fixture(autouse=True)
def every_message_can_be_said(monkeypatch):
    """In both languages, whether or not the test prints it, and however its key was built."""
    made, make = [], Message.__init__

    def record(self, *arguments):
        make(self, *arguments)
        made.append(self)

    monkeypatch.setattr(Message, "__init__", record)
    yield
    for message in {(each.code, *each.fields): each for each in made}.values():
        for lang in LANGUAGES:
            Translator(lang).say(message)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in a scratch folder; gives its output, or its refusal."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")  # Reports wrap at the terminal's width.

    def run(*arguments, status=0):
        returned = execute([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        assert returned == status, captured.err
        return captured.err if status else captured.out

    return run


@pytest.fixture
def one_thread():
    """For bounds on memory: each thread has its own working set."""
    with threadpool_limits(1):
        yield
