"""The Flask application: the page itself, and the routes that its scripts call.

A file, whether uploaded or made here, is known to the page by a random key. To run an analysis
the page places an order, asks for one of the order's products, such as a report, and polls until
it has the key of that product's file. The keys of the JSON answers are read by the scripts in
`static/`.
"""

from __future__ import annotations

import mimetypes
import shutil
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path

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
from discrim.web.jobs import PRODUCTS, JobQueue, Order, unexpected_failure
from discrim.web.store import ForgottenError, StoredFile
from discrim.web.wording import Json, PageTranslator, describe_problem

MOST_UPLOAD_MEGABYTES = 500
MOST_UPLOAD_BYTES = MOST_UPLOAD_MEGABYTES << 20
_LONGEST_FILE_NAME = 200  # A longer name loses its beginning, since the ending tells the format.
_POLL_SECONDS = 0.25  # How long a request about a job waits for it to end, before answering.

# The examples that the page offers, each with its class column.
_EXAMPLE_TARGETS = {
    "iris": "Species",
    "wine": "class",
    "wine_zh": "种类",
    "sonar": "Class",
    "drought": "G",
    "ten_points": "class",
}
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# For each command, the sets of files that an order may have, by their roles.
_ALLOWED_FILES = {
    "analyze": ({"data"}, {"data", "test"}, {"parameters"}),
    "compare": ({"data"}, {"data", "test"}),
    "predict": ({"data", "model"},),
}

routes = Blueprint("discrim", __name__)


def create_app(jobs: JobQueue) -> Flask:
    """Return the application, which keeps its files and runs its analyses in `jobs`."""
    # Windows takes these from its registry, where other programs may have changed them.
    for ending, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, ending)
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MOST_UPLOAD_BYTES
    # The form lists the options in the order in which the page's settings have them.
    app.jinja_env.policies["json.dumps_kwargs"] = {"sort_keys": False}
    app.extensions["jobs"] = jobs
    guard(app)
    app.register_blueprint(routes)
    return app


# What the routes share


def _queue() -> JobQueue:
    jobs: JobQueue = current_app.extensions["jobs"]
    return jobs


def _translator(preferred: str | None = None) -> Translator:
    """Return a translator for the language of this request.

    That is the first that discrim has among `preferred`, the address's `lang` and the browser's
    languages, or else English.
    """
    browser_languages = [tag[:2].lower() for tag, _ in request.accept_languages]
    for lang in (preferred, request.args.get("lang"), *browser_languages):
        if lang in LANGUAGES:
            return PageTranslator(lang, "page")
    return PageTranslator("en", "page")


def _json_body() -> Json:
    """Return the request's JSON object, in which "options" and "files" are always objects."""
    body = request.get_json()
    if not isinstance(body, dict):
        abort(HTTPStatus.BAD_REQUEST)
    for part in ("options", "files"):
        body.setdefault(part, {})
        if not isinstance(body[part], dict):
            abort(HTTPStatus.BAD_REQUEST)
    return body


def _problem(message: Message) -> Json:
    return describe_problem(message, _translator())


def _stored_model(key: str) -> Model:
    stored = _queue().files[key]
    return read_model(stored.path, stored.name)


@routes.app_errorhandler(Exception)
def refuse(error: Exception) -> tuple[Json, int]:
    """Answer any failure with a problem that the page can show, and an HTTP status."""
    if isinstance(error, ForgottenError):
        return _problem(error.message), HTTPStatus.NOT_FOUND
    if isinstance(error, DiscrimError):
        return _problem(error.message), HTTPStatus.UNPROCESSABLE_ENTITY
    if isinstance(error, HTTPException):
        status = error.code or HTTPStatus.BAD_REQUEST
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            message = Message("error.upload_too_large", {"most": MOST_UPLOAD_MEGABYTES})
        else:
            message = Message("error.bad_request")
        return _problem(message), status
    return _problem(unexpected_failure(error)), HTTPStatus.UNPROCESSABLE_ENTITY


# The page


@routes.get("/")
def page() -> str:
    """Return the page, with the texts and the description of the form that its scripts need."""
    translator = _translator(request.cookies.get("discrim-lang"))
    # The scripts fill in these texts' fields for themselves.
    language = LANGUAGES.index(translator.lang)
    texts = {key: translations[language] for key, translations in catalog("page").items()}
    texts["upload_too_large"] = translator("error.upload_too_large", most=MOST_UPLOAD_MEGABYTES)
    settings = {
        "lang": translator.lang,
        "texts": texts,
        "mostBytes": MOST_UPLOAD_BYTES,
        **form.describe_form(translator),
    }
    return render_template("index.html", say=translator, settings=settings)


@routes.get("/report.css")
def report_style() -> Response:
    """Return the style sheet that the page shares with saved reports."""
    return send_file(TEMPLATES / "report.css", mimetype="text/css")


# Files


@routes.post("/api/files")
def upload() -> Json:
    """Store the request's body as a file, and return its key and what kind of file it is."""
    files = _queue().files
    name = printable(request.args.get("name", "data.csv"))[-_LONGEST_FILE_NAME:]
    path = files.fresh_path(name)
    with atomic_write(path) as stream:
        shutil.copyfileobj(request.stream, stream, 1 << 20)
    key = files.keep(path, name)

    if _is_model(path):
        method = _stored_model(key).recipe.requested.method.name
        return {"key": key, "name": name, "kind": "model", "method": method}
    if grids := parameters.read_grids(files[key]):
        return {"key": key, "name": name, "kind": "parameters", "grids": grids}
    return {"key": key, "name": name, "kind": "table", "sheets": sheet_names(path, name)}


def _is_model(path: Path) -> bool:
    """Return whether the file is meant as a model, by its ending or by its first bytes."""
    if path.suffix.lower() == ".json":
        return True
    with path.open("rb") as stream:
        return f'"{FORMAT}"'.encode() in stream.read(100)


@routes.post("/api/examples/<name>")
def open_example(name: str) -> Json:
    """Store a copy of an example as if it had been uploaded, and name its class column."""
    if name not in _EXAMPLE_TARGETS:
        abort(HTTPStatus.NOT_FOUND)
    files = _queue().files
    source = EXAMPLES / f"{name}.csv"
    path = files.fresh_path(source.name)
    shutil.copyfile(source, path)
    key = files.keep(path, source.name)
    return {"key": key, "name": source.name, "kind": "table", "target": _EXAMPLE_TARGETS[name]}


@routes.get("/api/files/<key>")
def download(key: str) -> Response:
    """Return a stored file as an attachment, under the name by which the user knows it."""
    stored = _queue().files[key]
    return send_file(
        stored.path, "application/octet-stream", as_attachment=True, download_name=stored.name
    )


@routes.post("/api/files/<key>/preview")
def preview_file(key: str) -> Json:
    """Return a table's first rows, columns and classes, as read with the options so far."""
    stored = _queue().files[key]
    choices = form.make_request(_json_body()["options"], "analyze", files={})
    try:
        return _describe_preview(key, preview(stored.path, choices, stored.name))
    except DiscrimError as error:
        if not choices.target:
            raise
        # The class column helps to find the header. Without it, another can still be chosen.
        without_target = preview(stored.path, replace(choices, target=None), stored.name)
        return _describe_preview(key, without_target) | {"problem": _problem(error.message)}


def _describe_preview(key: str, shown: Preview) -> Json:
    """Return a preview as JSON. Mappings whose order matters go as lists of pairs."""
    translator = _translator()
    counts = shown.counts
    faults = [
        _problem(message) | {"rows": shown.faulty_rows.get(column, [])}
        for column, message in shown.faults.items()
    ]
    return {
        "file": key,
        "rows": shown.rows,
        "columns": [vars(column) for column in shown.columns],
        "cells": list(shown.cells.items()),
        "faults": faults,
        "notices": [translator.say(notice) for notice in shown.notices],
        "layout": vars(shown.table.layout),
        "labels": counts.labels,
        "classes": list(counts.classes.items()),
        "unlabelled": counts.unlabelled,
        "barred": form.barred_choices(list(counts.classes)),
        "problem": None if counts.problem is None else _problem(counts.problem),
    }


@routes.get("/api/barred/<int(max=2000):n_classes>")
def barred_choices(n_classes: int) -> Json:
    """Return what cannot work with so many classes, for typed parameters, which have no preview."""
    labels = [str(code) for code in range(n_classes)]
    return {"barred": form.barred_choices(labels)}


# Using a saved model


@routes.get("/api/files/<key>/model")
def describe_model(key: str) -> Json:
    """Return what a saved model is, and the inputs that it needs."""
    return sample.describe_model(_stored_model(key), _translator())


@routes.post("/api/files/<key>/classify")
def classify(key: str) -> Json:
    """Return a saved model's verdict on one typed sample."""
    model = _stored_model(key)
    values = _json_body().get("values")
    if not isinstance(values, list) or len(values) != len(model.columns):
        abort(HTTPStatus.BAD_REQUEST)
    return sample.classify_sample(model, [str(value) for value in values], _translator())


# Orders and their products


@routes.post("/api/orders")
def place_order() -> Json:
    """Check and remember a command with its options and files, and return the order's key.

    No work is done until one of the order's products is asked for.
    """
    queue = _queue()
    body = _json_body()
    command = str(body.get("kind"))
    files = {role: queue.files[str(key)] for role, key in body["files"].items()}
    if "sheet" in body:
        files["parameters"] = _store_typed_parameters(body["sheet"])
    if set(files) not in _ALLOWED_FILES.get(command, ()):
        abort(HTTPStatus.BAD_REQUEST)
    paths = {role: stored.path for role, stored in files.items()}
    order = Order(command, form.make_request(body["options"], command, paths), files)
    return {"order": queue.orders.add(order)}


def _store_typed_parameters(sheet: Json) -> StoredFile:
    """Store typed means and covariances as a file, such as `--parameters` takes."""
    files = _queue().files
    translator = _translator()
    name = f"{translator('page.file_parameters')}.csv"
    path = files.fresh_path(name)
    try:
        parameters.write_sheet(path, sheet["variables"], sheet["lines"])
    except (LookupError, TypeError):  # The JSON has another shape.
        abort(HTTPStatus.BAD_REQUEST)
    key = files.keep(path, name)
    return files[key]


@routes.route("/api/orders/<key>/<product>", methods=["POST", "GET", "DELETE"])
def product_job(key: str, product: str) -> Json:
    """Start (POST), follow (GET) or cancel (DELETE) the making of a product, and return its state.

    In the answer, "file" is null until the product is ready.
    """
    if product not in PRODUCTS:
        abort(HTTPStatus.NOT_FOUND)
    queue = _queue()
    translator = _translator()
    if request.method == "POST":
        queue.start(key, product, translator)
    job = queue.orders[key].jobs.get((product, translator.lang))
    if job is None:
        abort(HTTPStatus.NOT_FOUND)

    job.keep_alive()
    if request.method == "DELETE":
        job.cancelled = not job.ended.is_set()
    else:
        has_ended = job.ended.wait(_POLL_SECONDS)
        if has_ended and job.error:
            return {"problem": _problem(job.error)}
    return {
        "file": job.file_key,
        "cancelled": job.cancelled,
        "stage": translator(job.stage),
        "share": job.share,
        "notices": [translator.say(notice) for notice in job.notices],
        "reports": job.full_reports,
    }
