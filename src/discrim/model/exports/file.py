"""Writes a model in the format that a file's name asks for."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from discrim.base.files import PathLike, atomic_write, shown_path
from discrim.base.messages import DiscrimError, Message, Translator, notice
from discrim.model.exports.computation import Computation
from discrim.model.exports.sql import sql_query
from discrim.model.model import Model

_FORMATS = (".sql", ".onnx", ".html")
DEFAULT_TABLE = "data"
_PRECISIONS = ("single", "double")


def write_export(
    model: Model,
    path: PathLike,
    table: str | None = None,
    keep: Sequence[str] | None = None,
    precision: str | None = None,
    lang: str | None = None,
) -> list[Message]:
    """Write the file whole or not at all, and return what the user should know about it.

    Parameters
    ----------
    model : Model
        The fitted model.
    path : path
        The file to write, which ends in .sql, .onnx or .html.
    table : str, optional
        For SQL, the table or view that the query reads; "data" by default.
    keep : sequence of str, optional
        For SQL, the columns of that table to pass on beside the results; by default, the model's
        identifier.
    precision : {"single", "double"}, optional
        For ONNX, that of the inputs and outputs; "double" by default.
    lang : {"en", "zh"}, optional
        For a calculator, its language; the locale's by default.
    """
    ending = Path(path).suffix.lower()
    if ending not in _FORMATS:
        raise DiscrimError("unknown_export_format", path=shown_path(path), formats=_FORMATS)
    if precision is not None and ending != ".onnx":
        raise DiscrimError("only_for_onnx", option="precision")
    if ending != ".sql" and (table is not None or keep):
        raise DiscrimError("only_for_sql", option="keep" if keep else "table")
    if ending == ".html":
        _write_calculator(model, path, lang)
        return []
    if lang is not None:
        raise DiscrimError("only_for_calculator", option="lang")
    computation = Computation.of(model)
    notices = []
    if model.recipe.preprocessing.get("missing") == "estimate":
        notices.append(notice("export_leaves_gaps"))

    if ending == ".sql":
        content, sql_notices = _sql_content(model, computation, table, keep)
        notices += sql_notices
    else:
        content, onnx_notices = _onnx_content(model, computation, precision)
        notices += onnx_notices
    with atomic_write(path) as stream:
        stream.write(content)
    return notices


def _write_calculator(model: Model, path: PathLike, lang: str | None) -> None:
    from discrim.model.exports.calculator.page import calculator_html  # It imports Jinja.

    content = calculator_html(model, Translator.for_language(lang)).encode()
    with atomic_write(path) as stream:
        stream.write(content)


def _sql_content(
    model: Model, computation: Computation, table: str | None, keep: Sequence[str] | None
) -> tuple[bytes, list[Message]]:
    """Return the bytes of an SQL file, and its notices."""
    notices = []
    if keep is None and model.identifier is None:
        notices.append(notice("sql_keeps_nothing"))
    elif keep is None and model.identifier is not None:
        keep = [model.identifier]
        notices.append(notice("sql_keeps_identifier", column=model.identifier))
    source = DEFAULT_TABLE if table is None else table
    text, query_notices = sql_query(computation, source, keep or (), model.headers)
    return text.encode(), notices + query_notices


def _onnx_content(
    model: Model, computation: Computation, precision: str | None
) -> tuple[bytes, list[Message]]:
    """Return the bytes of an ONNX file, and its notices. Refuse if onnx is not installed."""
    if precision not in (None, *_PRECISIONS):
        raise DiscrimError("bad_value", option="precision", value=precision, expected=_PRECISIONS)
    if not find_spec("onnx"):
        raise DiscrimError("no_onnx")
    from discrim.model.exports.onnx_graph import LARGEST_SINGLE_INPUT, onnx_model

    if precision != "single":
        return onnx_model(computation, np.float64, np.float64).SerializeToString(), []
    from discrim.model.exports.onnx_single import is_accurate_in_single

    if not is_accurate_in_single(model):
        graph = onnx_model(computation, np.float32, np.float64)
        return graph.SerializeToString(), [notice("onnx_double_inside")]
    graph = onnx_model(Computation.of(model, LARGEST_SINGLE_INPUT), np.float32, np.float32)
    return graph.SerializeToString(), []
