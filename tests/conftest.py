import pytest

from discrim.cli.main import execute


@pytest.fixture(autouse=True)
def english(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in a scratch folder; gives its output, or its refusal."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        returned = execute([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        assert returned == status, captured.err
        return captured.err if status else captured.out

    return run
