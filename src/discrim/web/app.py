"""The Flask application: the page itself, and the routes that its scripts call.

A file, whether uploaded or made here, is known to the page by a random key. To run an analysis
the page places an order, asks for one of the order's products, such as a report, and polls until
it has the key of that product's file. The keys of the JSON answers are read by the scripts in
`static/`.
"""

from __future__ import annotations

import mimetypes
import shutil
from http import HTTPStatus
from pathlib import Path

from flask import (
    Blueprint,
    Flask,
    Response,
    abort,
    current_app,
    g,
    render_template,
    request,
    send_file,
)
from werkzeug.exceptions import HTTPException

from discrim.base.files import EXAMPLES, atomic_write
from discrim.base.messages import LANGUAGES, DiscrimError, Message, Translator, catalog, printable
from discrim.data.tables.workbook import sheet_names
from discrim.model.file import FORMAT, read_model
from discrim.model.model import Model
from discrim.report.formats.html import TEMPLATES
from discrim.request.options import Request
from discrim.web import form, parameters, pasting, products, sample
from discrim.web.earlier import comparison_of
from discrim.web.guard import guard
from discrim.web.jobs import JobQueue, PlacedOrder, unexpected_failure
from discrim.web.orders import Files, Order, paths_of
from discrim.web.preview import changes_since, describe_preview
from discrim.web.problems import Asked, describe_problem
from discrim.web.roles import ROLE_OPTIONS, with_roles
from discrim.web.store import ForgottenError
from discrim.web.wording import Json, PageTranslator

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
    "rock_grades": "grade",
    "rock_grades_zh": "岩爆等级",
    "liver": "fibrosis",
    "liver_zh": "肝纤维化",
    "metabolites": "group",
    "metabolites_zh": "组别",
    "oil_spectra": "oil",
    "oil_spectra_zh": "油品",
}
# The names of the files that have none of the user's.
_PASTED = Message("page.file_pasted")
_TYPED = Message("page.file_typed")
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# For each command, the sets of files that an order may have, by their roles.
_ALLOWED_FILES = {
    "analyze": ({"data"}, {"data", "test"}, {"parameters"}),
    "compare": ({"data"}, {"data", "test"}),
    "predict": ({"data", "model"},),
    "model": ({"model"},),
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
    """Return the request's JSON object, in which "options", "files" and "roles" are objects."""
    body = request.get_json()
    if not isinstance(body, dict):
        abort(HTTPStatus.BAD_REQUEST)
    for part in ("options", "files", "roles"):
        body.setdefault(part, {})
        if not isinstance(body[part], dict):
            abort(HTTPStatus.BAD_REQUEST)
    if not all(role in ROLE_OPTIONS for role in _texts(list(body["roles"].values()))):
        abort(HTTPStatus.BAD_REQUEST)
    return body


def _texts(value: object) -> list[str]:
    """Return a part of the request's JSON that must be a list, with its items as text."""
    if not isinstance(value, list):
        abort(HTTPStatus.BAD_REQUEST)
    return [str(item) for item in value]


def _problem(message: Message) -> Json:
    """Return a refusal as the page shows it. A route that sets `g.asked` gives it remedies."""
    return describe_problem(message, _translator(), g.get("asked"))


def _stored_model(key: str) -> Model:
    stored = _queue().files[key]
    return read_model(stored.path, stored.name_in(_translator()))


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
    pasted = "pasted" in request.args
    if pasted:
        name = _translator().say(_PASTED)
    path = files.fresh_path(name)
    with atomic_write(path) as stream:
        shutil.copyfileobj(request.stream, stream, 1 << 20)
    key = files.keep(path, _PASTED if pasted else name)
    stored = {"key": key, "name": name, "pasted": pasted}

    if _is_model(path):
        method = _stored_model(key).recipe.requested.method.name
        return stored | {"kind": "model", "method": method}
    if grids := parameters.read_grids(files[key]):
        return stored | {"kind": "parameters", "grids": grids}
    return stored | {"kind": "table", "sheets": sheet_names(path, name)}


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
        stored.path,
        "application/octet-stream",
        as_attachment=True,
        download_name=stored.name_in(_translator()),
    )


@routes.post("/api/files/<key>/preview")
def preview_file(key: str) -> Json:
    """Return a table's first rows, columns and classes, as read with the choices so far."""
    body = _json_body()
    translator = _translator()
    reading = {name: body["options"].get(name) for name in form.READING_OPTIONS}
    g.asked = Asked("analyze", reading)
    shown = describe_preview(_queue().files[key], body["options"], body["roles"], translator)
    changes = []
    if body.get("previous"):
        try:
            previous = dict(body["previous"])
        except (TypeError, ValueError):
            abort(HTTPStatus.BAD_REQUEST)
        changes = changes_since(previous, shown["columns"], translator)
    return {"file": key, **shown, "changes": changes}


# Typed means and covariances


@routes.post("/api/paste")
def paste() -> Json:
    """Return the cells of the grids that a pasted text fills."""
    body = _json_body()
    try:
        focus = pasting.Place(str(body["grid"]), int(body["row"]), int(body["column"]))
        text = str(body["text"])
    except (LookupError, TypeError, ValueError):
        abort(HTTPStatus.BAD_REQUEST)
    pasted = pasting.read_paste(
        text, focus, _texts(body.get("variables")), _texts(body.get("classes"))
    )
    if pasted is None:
        return {"cells": None}
    return {
        "cells": [[*place, cell] for place, cell in pasted.cells.items()],
        "notices": [_translator().say(notice) for notice in pasted.notices],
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
    return sample.classify_sample(model, _typed_sample(model), _translator())


@routes.post("/api/files/<key>/plot")
def plot_sample(key: str) -> Json:
    """Return the score plot with a typed sample marked, among the rows of any analysis given."""
    model = _stored_model(key)
    translator = _translator()
    result = _queue().held_result(str(_json_body().get("order")), translator)
    return sample.plot_sample(model, _typed_sample(model), result, translator)


def _typed_sample(model: Model) -> list[str]:
    """Return the request's "values", of which there must be one for each of the model's columns."""
    values = _texts(_json_body().get("values"))
    if len(values) != len(model.columns):
        abort(HTTPStatus.BAD_REQUEST)
    return values


# Orders and their products


@routes.post("/api/orders")
def place_order() -> Json:
    """Check and remember a command with its options and files, and return the order's key.

    No work is done until one of the order's products is asked for.
    """
    body = _json_body()
    order = _comparison_order(body["analyses"]) if "analyses" in body else _plain_order(body)
    return {"order": _queue().orders.add(PlacedOrder(order))}


def _plain_order(body: Json) -> Order:
    """Return the order for a command, with the options, roles and files that were sent."""
    command = str(body.get("kind"))
    files = _order_files(body)
    if set(files) not in _ALLOWED_FILES.get(command, ()):
        abort(HTTPStatus.BAD_REQUEST)
    if command == "model":
        return Order(command, {}, Request(), files)
    options = with_roles(body["options"], body["roles"])
    g.asked = Asked(command, options, paths_of(files))
    return Order(command, options, form.make_request(options, command, paths_of(files)), files)


def _order_files(body: Json) -> Files:
    """Return the stored files that an order names. Only the role "test" may have a list."""
    keys = dict(body["files"])
    if "sheet" in body:
        keys["parameters"] = _store_typed_parameters(body["sheet"])
    files = {}
    for role, given in keys.items():
        listed = _texts(given if role == "test" and isinstance(given, list) else [given])
        if listed:
            files[role] = {key: _queue().files[key] for key in listed}
    return files


def _comparison_order(entries: object) -> Order:
    """Return the order that compares earlier analyses, each given by its "order" and any "name"."""
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        abort(HTTPStatus.BAD_REQUEST)
    placed = [_queue().orders[str(entry.get("order"))] for entry in entries]
    analyses = [each.analysed for each in placed if each.analysed is not None]
    if len(analyses) < max(len(placed), 2):
        raise DiscrimError("too_few_analyses")
    names = [str(entry.get("name") or "") for entry in entries]
    return comparison_of(analyses, names, _translator())


def _store_typed_parameters(sheet: Json) -> str:
    """Store typed means and covariances as a file such as `--parameters` takes; return its key."""
    files = _queue().files
    path = files.fresh_path(str(_TYPED))
    try:
        parameters.write_sheet(path, sheet["variables"], sheet["lines"], _translator())
    except (LookupError, TypeError):  # The JSON has another shape.
        abort(HTTPStatus.BAD_REQUEST)
    return files.keep(path, _TYPED)


def _sql_settings() -> Json:
    """Return the "table" and the columns to "keep", as far as the request's body gives them."""
    body = _json_body() if request.content_length else {}
    settings: Json = {}
    if table := str(body.get("table") or "").strip():
        settings["table"] = table
    if body.get("keep") is not None:
        settings["keep"] = _texts(body["keep"])
    return settings


@routes.route("/api/orders/<key>/<product>", methods=["POST", "GET", "DELETE"])
def product_job(key: str, product: str) -> Json:
    """Start (POST), follow (GET) or cancel (DELETE) the making of a product, and return its state.

    In the answer, "file" is null until the product is ready.
    """
    queue = _queue()
    placed = queue.orders[key]
    kind = products.PRODUCTS.get(product)
    if kind is None or not products.can_give(placed.order, kind):
        abort(HTTPStatus.NOT_FOUND)
    translator = _translator()
    if request.method == "POST":
        queue.start(key, product, _sql_settings() if product == "sql" else {}, translator)
    job = placed.jobs.get((product, translator.lang))
    if job is None:
        abort(HTTPStatus.NOT_FOUND)

    job.keep_alive()
    if request.method == "DELETE":
        job.cancelled = not job.ended.is_set()
    else:
        has_ended = job.ended.wait(_POLL_SECONDS)
        if has_ended and job.problem:
            return {"problem": job.problem}
    return {
        "file": job.file_key,
        "cancelled": job.cancelled,
        "stage": translator(job.stage),
        "share": job.share,
        "notices": [translator.say(notice) for notice in job.notices],
        **job.about,
    }
