"""The files that can be made from an order's result, and what the page is told of that result."""

import shutil
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from discrim.analysis.results import Comparison, Outcome
from discrim.base import progress
from discrim.base.files import atomic_write
from discrim.base.messages import DiscrimError, Message, Translator
from discrim.model.exports.computation import Computation
from discrim.model.exports.file import DEFAULT_TABLE, write_export
from discrim.model.model import Model
from discrim.report import outputs
from discrim.report.formats.html import as_html
from discrim.report.sections.comparison import row_names
from discrim.report.writer import Writer
from discrim.web.orders import Order
from discrim.web.problems import describe_notice
from discrim.web.wording import Json


class Product(NamedTuple):
    """A kind of file that the page can ask for."""

    content: str  # What it holds. The catalog's `file_<content>` goes into the file's name.
    suffix: str


PRODUCTS = {
    "view": Product("view", ".html"),  # The report as the page itself shows it.
    "html": Product("report", ".html"),
    "docx": Product("report", ".docx"),
    "xlsx": Product("report", ".xlsx"),
    "json": Product("report", ".json"),
    "predictions_csv": Product("predictions", ".csv"),
    "predictions_xlsx": Product("predictions", ".xlsx"),
    "model": Product("model", ".json"),
    "sql": Product("rule", ".sql"),
    "onnx": Product("rule", ".onnx"),
    "calculator": Product("calculator", ".html"),
    "parameters": Product("parameters", ".csv"),
}
_EXPORTS = ("rule", "calculator")  # The contents that need only the model.
# What each command's result can give, beside the sheet of typed parameters.
_CONTENTS = {
    "analyze": ("view", "report", "predictions", "model", *_EXPORTS),
    "predict": ("view", "report", "predictions"),
    "compare": ("view", "report"),
    "model": _EXPORTS,
}


def can_give(order: Order, product: Product) -> bool:
    """Return whether an order of this kind has such a product. Its model may still refuse it."""
    if product.content == "parameters":
        return "parameters" in order.files
    return product.content in _CONTENTS[order.command]


def file_name(order: Order, product: Product, translator: Translator) -> str:
    """Return the name under which a product is downloaded. No two of one file's are the same."""
    source = order.source.name_in(translator)
    if product.content == "parameters":
        return source
    content = product.content
    if content == "report" and order.command != "analyze":
        content = f"report_{order.command}"
    return f"{PurePosixPath(source).stem}-{translator(f'page.file_{content}')}{product.suffix}"


def write_product(
    order: Order,
    result: Outcome | Model,
    product: Product,
    settings: Mapping[str, Any],
    path: Path,
    translator: Translator,
) -> list[Message]:
    """Write a product at `path`, and return what the user should know about it.

    `settings` may have the "table" and the columns to "keep", for SQL.
    """
    if isinstance(result, Model) or product.content in _EXPORTS:
        model = result if isinstance(result, Model) else result.model
        keywords: Json = {}
        if product.suffix == ".sql":
            proposed = describe_sql(result)
            keywords = {"table": proposed["table"], "keep": proposed["keep"], **settings}
        if product.content == "calculator":
            keywords = {"lang": translator.lang}
        return write_export(model, path, **keywords)
    if product.content == "model":
        return outputs.save(result, translator, model=path)
    if product.content == "report":
        return outputs.save(result, translator, reports=[path])
    if product.content == "predictions":
        return outputs.save(result, translator, predictions=path)
    if product.content == "view":
        progress.begin("write")
        with atomic_write(path) as stream:
            stream.write(as_html(result, translator, "fragment", previewed=True).encode())
    else:  # The sheet of parameters, just as it was stored.
        shutil.copyfile(order.source.path, path)
    return []


def describe_result(order: Order, outcome: Outcome, translator: Translator) -> Json:
    """Return what the page shows around a report.

    Returns
    -------
    dict
        "title" names the method. "products" are those that can be made, and "sql" is as from
        `describe_sql`, or None. "advice" has the notices that a button can follow. "reports" has
        the request for the full report of each of a comparison's rows.
    """
    products = [name for name, product in PRODUCTS.items() if can_give(order, product)]
    products.remove("view")
    if order.command == "analyze":
        refused = [name for name in products if PRODUCTS[name].content in _EXPORTS]
        if not outcome.model.rule.moments.width:
            refused.append("model")
        exports = exports_of(outcome.model)
        products = [name for name in products if name in exports or name not in refused]

    asked = order.asked()
    notices = [describe_notice(notice, translator, asked) for notice in outcome.notices]
    title = translator("page.comparison")
    if not isinstance(outcome, Comparison):
        title = model_title(outcome.model, translator)
    return {
        "title": title,
        "products": products,
        "sql": describe_sql(outcome) if "sql" in products else None,
        "advice": [notice for notice in notices if notice["remedies"]],
        "reports": _full_reports(order, outcome, translator),
    }


def model_title(model: Model, translator: Translator) -> str:
    """Return the name of the method that was asked for, as the form has it."""
    return translator(f"choice.method:{model.recipe.requested.method.name}")


def exports_of(model: Model) -> list[str]:
    """Return the products that this model can be exported as."""
    try:
        Computation.of(model)
    except DiscrimError:
        return []
    exports = [name for name, product in PRODUCTS.items() if product.content in _EXPORTS]
    if not find_spec("onnx"):
        exports.remove("onnx")
    return exports


def describe_sql(result: Outcome | Model) -> Json:
    """Return the "table" and the columns to "keep" that are proposed, and all the "columns"."""
    if isinstance(result, Model):
        identifier = result.identifier
        columns = result.columns
    else:
        identifier = result.origin.identifier
        columns = result.required_predictions.heads[0].columns
    keep = [identifier] if identifier else []
    return {
        "table": DEFAULT_TABLE,
        "keep": keep,
        "columns": list(dict.fromkeys([*keep, *columns])),
    }


def _full_reports(order: Order, outcome: Outcome, translator: Translator) -> list[Json]:
    """Return the rows of a comparison that can be analysed in full, each with its request."""
    if not isinstance(outcome, Comparison):
        return []
    names = row_names(Writer(outcome, translator))
    files = {role: next(iter(by_key)) for role, by_key in order.files.items()}
    reports = []
    for index, row in enumerate(outcome.tables["comparison"].to_dicts()):
        key = row["method"]
        if key not in outcome.full_reports:
            continue
        options = dict(outcome.full_reports[key])
        options.pop("test", None)  # It is among the files.
        request = {"kind": "analyze", "files": files, "options": options, "roles": {}}
        reports.append(
            {
                "row": index,
                "name": names[key],
                "recommended": row["recommended"],
                "request": request,
            }
        )
    return reports
