"""The server through plain HTTP: its guards, its files and its queue."""

import http.client
import json
import mimetypes
import re
import signal
import socket
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from browsing import running
from support import EXAMPLES

from discrim.base import progress
from discrim.base.messages import catalog
from discrim.web import jobs
from discrim.web.app import MOST_UPLOAD_BYTES, create_app
from discrim.web.products import PRODUCTS
from discrim.web.wording import PageTranslator


def send(port, method, path, body=None, **headers):
    """Return the status and text of one request. In a header's name, "_" stands for "-"."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_other_sites_are_refused(port):
    assert send(port, "POST", "/api/examples/iris", Origin=f"http://127.0.0.1:{port}")[0] == 200
    for headers in (
        {"Host": f"rebound.example:{port}"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec_Fetch_Site": "cross-site"},
    ):
        assert send(port, "POST", "/api/examples/iris", **headers)[0] == 403
    assert send(port, "GET", "/", Host="rebound.example")[0] == 403


def test_a_large_upload_is_refused_from_its_header(port):
    status, text = send(port, "POST", "/api/files", Content_Length=str(MOST_UPLOAD_BYTES + 1))
    assert status == 413
    assert "500 MB" in text


def test_a_busy_port_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot be used" in cli("serve", "--port", taken.getsockname()[1], status=2)


@pytest.mark.skipif(
    not hasattr(signal, "SIGHUP"), reason="Windows ends a process without warning it"
)
def test_uploads_are_private_and_removed_on_exit(tmp_path):
    with running(tmp_path) as server:
        _, answer = send(server.port, "POST", "/api/files?name=../secret.csv", "a,b\n")
        assert len(json.loads(answer)["key"]) >= 22
        (stored,) = tmp_path.glob("*/*.csv")
        assert "secret" not in stored.name
        assert stored.parent.stat().st_mode & 0o077 == 0
    assert not list(tmp_path.iterdir())


def test_a_killed_servers_uploads_are_swept_and_a_running_ones_are_not(tmp_path):
    (tmp_path / "discrim-page-notes").mkdir()
    with running(tmp_path) as alive, running(tmp_path) as killed:
        send(alive.port, "POST", "/api/files?name=a.csv", "a")
        send(killed.port, "POST", "/api/files?name=a.txt", "a")
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.glob("*/*.txt"))) == 1
        with running(tmp_path):
            assert [path.suffix for path in tmp_path.glob("*/*.*")] == [".csv"]
    assert (tmp_path / "discrim-page-notes").is_dir()


@pytest.fixture
def client(tmp_path):
    with closing(jobs.JobQueue(tmp_path)) as queue:
        yield create_app(queue).test_client()


def ordered(client, **options):
    """Order an analysis of iris with these options, and return the order's address."""
    files = {"data": client.post("/api/examples/iris").json["key"]}
    body = {"kind": "analyze", "files": files, "options": {"target": "Species", **options}}
    return f"/api/orders/{client.post('/api/orders', json=body).json['order']}"


def made(client, order, product):
    """Ask for one of an order's products, wait for it, and return its bytes."""
    state = client.post(f"{order}/{product}").json
    while not state["file"]:
        state = client.get(f"{order}/{product}").json
    return client.get(f"/api/files/{state['file']}").data


def test_old_results_are_let_go_and_worked_out_again(client):
    orders = [ordered(client) for _ in range(5)]
    assert len({made(client, order, "predictions_csv") for order in orders}) == 1
    assert len(client.application.extensions["jobs"]._results.values()) == 3
    assert made(client, orders[0], "model") == made(client, orders[-1], "model")


def test_an_unknown_key_is_not_found(client):
    for address in ("/api/files/unknown", "/api/orders/unknown/json"):
        response = client.get(address)
        assert response.status_code == 404
        assert "no longer available" in response.json["error"]


def test_the_page_can_name_no_path_and_no_host(client):
    order = ordered(client, test=str(EXAMPLES / "wine.csv"), scheduler="nowhere")
    assert json.loads(made(client, order, "json"))["tables"]["summary"][0]["validation"] == "loo"
    files = {"data": client.post("/api/examples/iris").json["key"]}
    for body in (
        [],
        {"kind": "analyze"},
        {"kind": "predict", "files": files},
        {"kind": "analyze", "files": files | {"test": str(EXAMPLES / "wine.csv")}},
        {"kind": "analyze", "files": files, "options": {"folds": [2]}},
    ):
        assert 400 <= client.post("/api/orders", json=body).status_code < 500


def test_a_waiting_job_says_so_and_runs_once_a_closed_tabs_has_stopped(client, monkeypatch):
    def endless(order, translator):
        started.set()
        while order.request.seed:
            progress.checkpoint()
            time.sleep(0.01)
        return usual(order, translator)

    usual = jobs.Order.run
    started = threading.Event()
    monkeypatch.setattr(jobs.Order, "run", endless)
    monkeypatch.setattr(jobs, "_MOST_SILENT_TICKS", 4)
    client.application.extensions["jobs"]._running = threading.Semaphore(1)
    closed = ordered(client, seed=1)
    waiting = ordered(client)
    client.post(f"{closed}/json")
    started.wait()
    stages = [client.post(f"{waiting}/json").json["stage"]]
    while not (state := client.get(f"{waiting}/json").json)["file"]:
        stages.append(state["stage"])
    assert "Waiting for other analyses to finish" in stages
    assert client.get(f"{closed}/json").json["cancelled"]


def test_scripts_are_served_as_scripts_whatever_the_registry_says(tmp_path):
    mimetypes.add_type("text/plain", ".js")
    with create_app(jobs.JobQueue(tmp_path)).test_client().get("/static/main.js") as response:
        assert response.mimetype == "text/javascript"


def test_messages_name_controls_that_the_page_has():
    say = PageTranslator("en", "page")
    assert "the role “unused”" in say("error.bad_level_count", column="a", count=9, value=1, most=2)
    reworded = [key for key in catalog("page") if re.match("(error|notice|report)_", key)]
    assert reworded
    for key in reworded:
        name, entry = key.split("_", 1)
        assert entry in catalog(name)


def test_every_text_that_a_script_names_is_in_the_catalog(client):
    static = Path(client.application.static_folder)
    scripts = "".join(path.read_text(encoding="utf-8") for path in static.rglob("*.js"))
    named = set(re.findall(r'say\(\s*"(\w+)"', scripts))
    named |= {f"product_{product}" for product in PRODUCTS if product != "view"}
    assert named - set(catalog("page")) == {"upload_too_large"}  # The server fills that one in.
