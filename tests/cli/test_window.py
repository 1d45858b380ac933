"""The double-click of the Windows download, and the closing of its window."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import webbrowser
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from discrim.cli import window
from discrim.web import server

# The program, with the user's folder as its argument, and a browser that prints its link.
CLICK = """
import os, pathlib, sys, webbrowser
from discrim.cli import window
window.own_folder = lambda: pathlib.Path(sys.argv[1])
webbrowser.open = lambda link: os.write(2, link.encode() + b"\\n")
sys.exit(window.main())
"""


@pytest.fixture
def click(tmp_path):
    """Gives a function that double-clicks as a user, and returns the process."""
    with ExitStack() as stack:

        def start(user="user", **variables):
            process = subprocess.Popen(
                [sys.executable, "-X", "utf8", "-c", CLICK, tmp_path / user],
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=os.environ | {"TMPDIR": str(tmp_path)} | variables,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def link_of(process):
    return process.stderr.readline().decode().strip()


def fetch(link, path=None, body=None):
    parts = urlsplit(link)
    with closing(HTTPConnection(parts.netloc, timeout=60)) as connection:
        connection.request("POST" if body else "GET", path or f"/?{parts.query}", body)
        return connection.getresponse().read().decode()


def test_a_second_click_opens_the_running_page_in_the_systems_language(click):
    first = click(LC_ALL="zh_CN.UTF-8")
    link = link_of(first)
    assert 'lang="zh' in fetch(link)
    second = click(LC_ALL="zh_CN.UTF-8")
    assert link_of(second) == link
    assert second.wait(60) == 0
    first.kill()
    shown = first.stdout.read().decode()
    assert link.partition("?")[0] in shown
    assert "关闭本窗口" in shown


def test_clicks_at_once_share_one_page_but_two_users_do_not(click):
    processes = [click(), click(), click(user="another")]
    links = [link_of(process) for process in processes]
    assert links[0] == links[1] != links[2]
    assert 'lang="en' in fetch(links[0])


def test_a_killed_pages_record_is_not_believed_and_its_uploads_are_removed(click, tmp_path):
    first = click()
    assert "key" in json.loads(fetch(link_of(first), "/api/files?name=a.csv", "a,b\n"))
    (upload,) = tmp_path.glob("*/*.csv")
    first.kill()
    first.wait()
    with socket.create_server(("127.0.0.1", 0)) as another_program:
        taken = f"http://127.0.0.1:{another_program.getsockname()[1]}/"
        (tmp_path / "user" / "address").write_text(taken, encoding="ascii")
        link = link_of(click())
    assert not link.startswith(taken)
    assert "discrim" in fetch(link)
    assert not upload.exists()


@pytest.fixture
def failure(monkeypatch, capsys, tmp_path):
    """Gives a function that starts the program in this process, and returns why it failed."""
    monkeypatch.setattr(window, "prepare_process", lambda: None)
    monkeypatch.setattr(window, "own_folder", lambda: tmp_path)
    monkeypatch.setattr(webbrowser, "open", pytest.fail)

    def start():
        assert window.main() == 1
        return capsys.readouterr().err

    return start


def test_a_failure_to_start_gives_its_reason(failure, monkeypatch):
    def lack_a_file(port):
        raise ImportError("DLL load failed")

    monkeypatch.setattr(server, "serving", lack_a_file)
    assert "could not start: DLL load failed" in failure()


def test_a_window_that_never_finishes_starting_is_reported(failure, monkeypatch, tmp_path):
    monkeypatch.setattr(window, "_LONGEST_START_SECONDS", 0)
    with closing(sqlite3.connect(tmp_path / "starting")) as lock:
        lock.execute("BEGIN IMMEDIATE")
        assert "Close it" in failure()


def test_the_server_removes_uploads_when_told_that_its_window_closes(monkeypatch, tmp_path):
    handlers = []

    def register(clear_up):
        handlers.append(clear_up)
        return ExitStack()

    monkeypatch.setattr(server, "when_window_closes", register)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with server.serving(0):
        (folder,) = tmp_path.iterdir()
        (folder / "upload.csv").touch()
        handlers[0]()
        assert not (folder / "upload.csv").exists()


# Windows tells a process that its window is closing by calling CtrlRoutine in it, with event 2.
CLOSE = """
import ctypes
from discrim.base.console import when_window_closes
with when_window_closes(lambda: print("cleared", flush=True)):
    ctypes.windll.kernelbase.CtrlRoutine(2)
    print("went on")
"""


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows's console events")
def test_windows_tells_of_a_closing_window():
    ended = subprocess.run([sys.executable, "-c", CLOSE], capture_output=True, timeout=60)
    assert ended.stdout.strip() == b"cleared", ended.stderr
