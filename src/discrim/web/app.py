"""The page, and the requests that its script makes."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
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

from discrim.analysis.predict import predict
from discrim.core.options import Option, options_of
from discrim.dataset.preview import class_counts, preview
from discrim.files import EXAMPLES, atomic_write
from discrim.messages import LANGUAGES, DiscrimError, Message, Translator, catalog, printable
from discrim.methods import METHODS
from discrim.model.file import read_model
from discrim.model.model import Model
from discrim.report.formats.html import TEMPLATES
from discrim.report.writer import number_text
from discrim.request import COMMAND_OPTIONS, OPTIONS, Request
from discrim.tables.numbers import as_text
from discrim.web.guard import guard
from discrim.web.jobs import PRODUCTS, JobQueue, Order, unexpected

MOST_UPLOAD_BYTES = 500 << 20
_EXAMPLE_TARGETS = {
    "iris": "Species",
    "wine": "class",
    "wine_zh": "种类",
    "sonar": "Class",
    "drought": "G",
    "ten_points": "class",
}
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 6, 500
_POLL_SECONDS = 0.25

routes = Blueprint("discrim", __name__)
Json = dict[str, Any]


def create_app(folder: Path) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MOST_UPLOAD_BYTES
    app.extensions["jobs"] = JobQueue(folder)
    guard(app)
    app.register_blueprint(routes)
    return app


def _jobs() -> JobQueue:
    jobs: JobQueue = current_app.extensions["jobs"]
    return jobs


def _translator() -> Translator:
    browser = (tag[:2].lower() for tag, _ in request.accept_languages)
    return Translator(
        next((each for each in (request.args.get("lang"), *browser) if each in LANGUAGES), "en"),
        "page",
    )


def _body() -> Json:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(body.setdefault("options", {}), dict):
        abort(400)
    return body


def _request(body: Json, command: str = "analyze", test: Path | None = None) -> Request:
    """The page can name neither a path on this machine nor a machine to connect to."""
    return Request.of(body["options"] | {"test": test, "scheduler": None}, command)


def _problem(message: Message) -> Json:
    return {
        "error": _translator().say(message),
        "field": message.option,
        "column": message.fields.get("column"),
    }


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


def _conditions(options: Mapping[str, Option]) -> Json:
    """What the form needs to show only the options, and the choices, that can be used."""
    return {
        name: {
            "default": each.default,
            "needs": each.needs,
            "excludes": each.excludes,
            "choices": each.kind.choices,
        }
        for name, each in options.items()
    }


@routes.get("/")
def page() -> str:
    translator = _translator()
    texts = {key: pair[LANGUAGES.index(translator.lang)] for key, pair in catalog("page").items()}
    texts["upload_too_large"] = translator("error.upload_too_large", most=MOST_UPLOAD_BYTES >> 20)
    settings = {
        "lang": translator.lang,
        "texts": texts,
        "options": _conditions(OPTIONS),
        "methods": {name: _conditions(options_of(each)) for name, each in METHODS.items()},
        "commands": COMMAND_OPTIONS,
        "mostBytes": MOST_UPLOAD_BYTES,
    }
    return render_template("index.html", say=translator, options=OPTIONS, settings=settings)


@routes.get("/report.css")
def report_style() -> Response:
    return send_file(TEMPLATES / "report.css", mimetype="text/css")


@routes.post("/api/files")
def upload() -> Json:
    files, name = _jobs().files, printable(request.args.get("name", "data.csv"))[-200:]
    path = files.fresh_path(name)
    with atomic_write(path) as stream:
        shutil.copyfileobj(request.stream, stream, 1 << 20)
    return {"file": files.keep(path, name)}


@routes.post("/api/examples/<name>")
def example(name: str) -> Json:
    if name not in _EXAMPLE_TARGETS:
        abort(404)
    files, source = _jobs().files, EXAMPLES / f"{name}.csv"
    copy = shutil.copyfile(source, files.fresh_path(source.name))
    return {"file": files.keep(copy, source.name), "target": _EXAMPLE_TARGETS[name]}


@routes.get("/api/files/<key>")
def download(key: str) -> Response:
    stored = _jobs().files[key]
    return send_file(
        stored.path, "application/octet-stream", as_attachment=True, download_name=stored.name
    )


@routes.post("/api/files/<key>/preview")
def file_preview(key: str) -> Json:
    stored = _jobs().files[key]
    found = preview(stored.path, _request(_body()), stored.name)
    head = found.table.head.head(_PREVIEW_ROWS)
    shown = pl.DataFrame(
        [as_text(head[column.name]).str.slice(0, 60) for column in found.columns[:_PREVIEW_COLUMNS]]
    )
    return {
        "name": stored.name,
        "rows": found.rows,
        "columns": [vars(column) for column in found.columns],
        "head": shown.rows(),
        "first_row": found.table.pieces[0].first_row,
        "layout": vars(found.table.layout),
        "sheets": list(found.table.sheets),
    }


@routes.post("/api/files/<key>/classes")
def file_classes(key: str) -> Json:
    stored = _jobs().files[key]
    found = class_counts(stored.path, _request(_body()), stored.name)
    problem = found.problem and _problem(found.problem)
    return {
        "labels": found.labels,
        "classes": list(found.classes.items()),
        "unlabelled": found.unlabelled,
        "problem": problem,
    }


def _model(key: str) -> Model:
    stored = _jobs().files[key]
    return read_model(stored.path, stored.name)


@routes.get("/api/files/<key>/model")
def model_inputs(key: str) -> Json:
    model, translator = _model(key), _translator()
    means = dict(
        zip(model.rule.moments.schema.columns, model.rule.moments.centre.tolist(), strict=True)
    )
    inputs = [
        {"name": name, "levels": model.inputs.levels.get(name), "mean": f"{means.get(name, 0):.4g}"}
        for name in model.columns
    ]
    about = translator(
        "page.model_about",
        method=translator(f"choice.method:{model.recipe.method.name}"),
        classes=list(model.rule.moments.schema.classes),
    )
    return {"about": about, "inputs": inputs}


@routes.post("/api/files/<key>/classify")
def classify(key: str) -> Json:
    model, translator, values = _model(key), _translator(), _body().get("values")
    if not isinstance(values, list) or len(values) != len(model.columns):
        abort(400)
    sample = {name: [str(value)] for name, value in zip(model.columns, values, strict=True)}
    try:
        prediction = predict(model, sample, Request())
    except DiscrimError as error:
        if error.message.code != "error.stray_text":
            raise
        raise DiscrimError("not_a_number", **error.message.fields) from error
    row = next(prediction.classified.frames(translator))[:, len(sample) :]
    if row.is_empty():
        raise DiscrimError("empty_sample")
    # A user's column may have displaced a result's name, so results are taken by position.
    predicted, *measures = row.row(0)[: 1 + len(prediction.classes)]
    style = "percent" if model.rule.probabilistic else "number"
    return {
        "predicted": None if predicted is None else str(predicted),
        "measure": "posterior" if model.rule.probabilistic else "distance",
        "classes": [
            [label, value, number_text(value, style)]
            for label, value in zip(prediction.classes, measures, strict=True)
            if value is not None
        ],
        "note": row[0, -1],
    }


@routes.post("/api/orders")
def order() -> Json:
    body, files = _body(), _jobs().files
    kind = str(body.get("kind"))
    if kind not in COMMAND_OPTIONS:
        abort(400)
    test = files[str(body["test"])] if body.get("test") else None
    model = files[str(body.get("model"))] if kind == "predict" else None
    made = Order(
        kind,
        _request(body, kind, test.path if test else None),
        files[str(body.get("file"))],
        test,
        model,
        body,
    )
    return {"order": _jobs().orders.add(made)}


@routes.get("/api/orders/<key>")
def order_as_asked(key: str) -> Json:
    return dict(_jobs().orders[key].asked)


@routes.route("/api/orders/<key>/<product>", methods=["POST", "GET", "DELETE"])
def task(key: str, product: str) -> Json:
    """POST starts making a product, GET follows it, and DELETE cancels it."""
    translator = _translator()
    if product not in PRODUCTS:
        abort(404)
    if request.method == "POST":
        _jobs().start(key, product, translator)
    found = _jobs().orders[key].tasks.get((product, translator.lang)) or abort(404)
    if request.method == "DELETE":
        found.cancelled = not found.ended.is_set()
    elif found.ended.wait(_POLL_SECONDS) and found.error:
        return {"problem": _problem(found.error)}
    return {
        "file": found.file,
        "cancelled": found.cancelled,
        "stage": translator(f"report.stage_{found.stage}"),
        "share": found.share,
        "notices": [translator.say(each) for each in found.notices],
    }
