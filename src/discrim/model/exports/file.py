"""Writes a model in the format that a file's name asks for."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from discrim.base.files import PathLike, atomic_write, shown_path
from discrim.base.messages import DiscrimError, Message, notice
from discrim.model.exports.computation import Computation
from discrim.model.exports.sql import sql_query
from discrim.model.model import Model

_FORMATS = (".sql", ".onnx")
_DEFAULT_TABLE = "data"


def write_export(
    model: Model, path: PathLike, table: str | None = None, keep: Sequence[str] = ()
) -> list[Message]:
    """Write the file whole or not at all, and return what the user should know about it.

    Parameters
    ----------
    model : Model
        The fitted model.
    path : path
        The file to write, which ends in .sql or .onnx.
    table : str, optional
        For SQL, the table or view that the query reads; "data" by default.
    keep : sequence of str
        For SQL, the columns of that table to pass on beside the results.
    """
    ending = Path(path).suffix.lower()
    if ending not in _FORMATS:
        raise DiscrimError("unknown_export_format", path=shown_path(path), formats=_FORMATS)
    computation = Computation.of(model)
    notices = []
    if model.recipe.preprocessing.get("missing") == "estimate":
        notices.append(notice("export_leaves_gaps"))

    if ending == ".sql":
        text, sql_notices = sql_query(computation, _DEFAULT_TABLE if table is None else table, keep)
        content = text.encode()
        notices += sql_notices
    else:
        if table is not None or keep:
            raise DiscrimError("only_for_sql", option="keep" if keep else "table")
        content = _onnx_content(computation)
    with atomic_write(path) as stream:
        stream.write(content)
    return notices


def _onnx_content(computation: Computation) -> bytes:
    """Return the bytes of an ONNX file, or refuse if the optional package onnx is not installed."""
    if not find_spec("onnx"):
        raise DiscrimError("no_onnx")
    from discrim.model.exports.onnx_graph import onnx_bytes

    return onnx_bytes(computation)
