"""The page, and the requests that its script makes."""

from __future__ import annotations

import mimetypes
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from flask import (
    Blueprint,
    Flask,
    Response,
    abort,
    current_app,
    render_template,
    request,
    send_file,
)
from werkzeug.exceptions import HTTPException

from discrim.base.files import EXAMPLES, atomic_write
from discrim.base.messages import LANGUAGES, DiscrimError, Message, Translator, catalog, printable
from discrim.data.preview import Preview, preview
from discrim.data.tables.workbook import sheet_names
from discrim.model.file import FORMAT, read_model
from discrim.model.model import Model
from discrim.report.formats.html import TEMPLATES
from discrim.web import form, parameters, sample
from discrim.web.guard import guard
from discrim.web.jobs import PRODUCTS, JobQueue, Order, unexpected
from discrim.web.store import Stored
from discrim.web.wording import Json, PageTranslator, problem

MOST_UPLOAD_BYTES = 500 << 20
_EXAMPLE_TARGETS = {
    "iris": "Species",
    "wine": "class",
    "wine_zh": "种类",
    "sonar": "Class",
    "drought": "G",
    "ten_points": "class",
}
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# The files that each kind of order may have.
_FILES = {
    "analyze": ({"data"}, {"data", "test"}, {"parameters"}),
    "compare": ({"data"}, {"data", "test"}),
    "predict": ({"data", "model"},),
}
_POLL_SECONDS = 0.25

routes = Blueprint("discrim", __name__)


def create_app(jobs: JobQueue) -> Flask:
    # Windows takes these from its registry, where other programs may have changed them.
    for ending, kind in _MEDIA_TYPES.items():
        mimetypes.add_type(kind, ending)
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MOST_UPLOAD_BYTES
    app.jinja_env.policies["json.dumps_kwargs"] = {"sort_keys": False}
    app.extensions["jobs"] = jobs
    guard(app)
    app.register_blueprint(routes)
    return app


def _jobs() -> JobQueue:
    jobs: JobQueue = current_app.extensions["jobs"]
    return jobs


def _translator(chosen: str | None = None) -> Translator:
    browser = (tag[:2].lower() for tag, _ in request.accept_languages)
    wishes = (chosen, request.args.get("lang"), *browser)
    return PageTranslator(next((each for each in wishes if each in LANGUAGES), "en"), "page")


def _body() -> Json:
    body = request.get_json()
    if not isinstance(body, dict) or not all(
        isinstance(body.setdefault(part, {}), dict) for part in ("options", "files")
    ):
        abort(400)
    return body


def _problem(message: Message) -> Json:
    return problem(message, _translator())


@routes.app_errorhandler(Exception)
def refuse(error: Exception) -> tuple[Json, int]:
    if isinstance(error, DiscrimError):
        return _problem(error.message), 404 if error.message.code == "error.forgotten" else 422
    if isinstance(error, HTTPException):
        code = "upload_too_large" if error.code == 413 else "bad_request"
        return _problem(
            Message(f"error.{code}", {"most": MOST_UPLOAD_BYTES >> 20})
        ), error.code or 400
    return _problem(unexpected(error)), 422


@routes.get("/")
def page() -> str:
    translator = _translator(request.cookies.get("discrim-lang"))
    texts = {key: pair[LANGUAGES.index(translator.lang)] for key, pair in catalog("page").items()}
    texts["upload_too_large"] = translator("error.upload_too_large", most=MOST_UPLOAD_BYTES >> 20)
    settings = {"lang": translator.lang, "texts": texts, "mostBytes": MOST_UPLOAD_BYTES}
    return render_template(
        "index.html", say=translator, settings=settings | form.described(translator)
    )


@routes.get("/report.css")
def report_style() -> Response:
    return send_file(TEMPLATES / "report.css", mimetype="text/css")


@routes.post("/api/files")
def upload() -> Json:
    files, name = _jobs().files, printable(request.args.get("name", "data.csv"))[-200:]
    path = files.fresh_path(name)
    with atomic_write(path) as stream:
        shutil.copyfileobj(request.stream, stream, 1 << 20)
    key = files.keep(path, name)
    about = {"key": key, "name": name}
    if _is_model(path):
        return about | {"kind": "model", "method": _model(key).recipe.requested.method.name}
    if grids := parameters.grids_of(files[key]):
        return about | {"kind": "parameters", "grids": grids}
    return about | {"kind": "table", "sheets": sheet_names(path, name)}


def _is_model(path: Path) -> bool:
    with path.open("rb") as stream:
        return path.suffix.lower() == ".json" or f'"{FORMAT}"'.encode() in stream.read(100)


@routes.post("/api/examples/<name>")
def example(name: str) -> Json:
    if name not in _EXAMPLE_TARGETS:
        abort(404)
    files, source = _jobs().files, EXAMPLES / f"{name}.csv"
    key = files.keep(shutil.copyfile(source, files.fresh_path(source.name)), source.name)
    return {"key": key, "name": source.name, "kind": "table", "target": _EXAMPLE_TARGETS[name]}


@routes.get("/api/files/<key>")
def download(key: str) -> Response:
    stored = _jobs().files[key]
    return send_file(
        stored.path, "application/octet-stream", as_attachment=True, download_name=stored.name
    )


@routes.post("/api/files/<key>/preview")
def file_preview(key: str) -> Json:
    stored, asked = _jobs().files[key], form.request_of(_body()["options"], "analyze", {})
    try:
        return _shown(key, preview(stored.path, asked, stored.name))
    except DiscrimError as error:
        if not asked.target:
            raise
        # The class column helps to find the header. Without it, another can still be chosen.
        found = preview(stored.path, replace(asked, target=None), stored.name)
        return _shown(key, found) | {"problem": _problem(error.message)}


def _shown(key: str, found: Preview) -> Json:
    counts = found.counts
    return {
        "file": key,
        "rows": found.rows,
        "columns": [vars(column) for column in found.columns],
        "cells": list(found.cells.items()),
        "faults": [
            _problem(message) | {"rows": found.faulty_rows.get(name, [])}
            for name, message in found.faults.items()
        ],
        "notices": list(map(_translator().say, found.notices)),
        "layout": vars(found.table.layout),
        "labels": counts.labels,
        "classes": list(counts.classes.items()),
        "unlabelled": counts.unlabelled,
        "barred": form.barred_choices(list(counts.classes)),
        "problem": counts.problem and _problem(counts.problem),
    }


def _model(key: str) -> Model:
    stored = _jobs().files[key]
    return read_model(stored.path, stored.name)


@routes.get("/api/files/<key>/model")
def model_inputs(key: str) -> Json:
    return sample.model_inputs(_model(key), _translator())


@routes.post("/api/files/<key>/classify")
def classify(key: str) -> Json:
    model, values = _model(key), _body().get("values")
    if not isinstance(values, list) or len(values) != len(model.columns):
        abort(400)
    return sample.verdict(model, list(map(str, values)), _translator())


@routes.get("/api/barred/<int(max=2000):classes>")
def barred(classes: int) -> Json:
    return {"barred": form.barred_choices(list(map(str, range(classes))))}


def _typed_sheet(sheet: Any) -> Stored:
    files, name = _jobs().files, f"{_translator()('page.file_parameters')}.csv"
    try:
        parameters.write_sheet(path := files.fresh_path(name), sheet["variables"], sheet["lines"])
    except (LookupError, TypeError):
        abort(400)
    return files[files.keep(path, name)]


@routes.post("/api/orders")
def order() -> Json:
    body = _body()
    kind = str(body.get("kind"))
    files = {role: _jobs().files[str(key)] for role, key in body["files"].items()}
    if "sheet" in body:
        files["parameters"] = _typed_sheet(body["sheet"])
    if files.keys() not in _FILES.get(kind, ()):
        abort(400)
    asked = form.request_of(body["options"], kind, {role: files[role].path for role in files})
    return {"order": _jobs().orders.add(Order(kind, asked, files))}


@routes.route("/api/orders/<key>/<product>", methods=["POST", "GET", "DELETE"])
def task(key: str, product: str) -> Json:
    """POST starts making a product, GET follows it, and DELETE cancels it."""
    translator = _translator()
    if product not in PRODUCTS:
        abort(404)
    if request.method == "POST":
        _jobs().start(key, product, translator)
    found = _jobs().orders[key].tasks.get((product, translator.lang)) or abort(404)
    found.silent_ticks = 0
    if request.method == "DELETE":
        found.cancelled = not found.ended.is_set()
    elif found.ended.wait(_POLL_SECONDS) and found.error:
        return {"problem": _problem(found.error)}
    return {
        "file": found.file,
        "cancelled": found.cancelled,
        "stage": translator(found.stage),
        "share": found.share,
        "notices": [translator.say(each) for each in found.notices],
        "reports": found.reports,
    }
