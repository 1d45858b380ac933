"""Writes a model in the format that a file's name asks for."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from discrim.base.files import PathLike, atomic_write, shown_path
from discrim.base.messages import DiscrimError, Message, notice
from discrim.model.exports.computation import Computation
from discrim.model.exports.sql import query
from discrim.model.model import Model

_FORMATS = (".sql", ".onnx")


def write_export(
    model: Model, path: PathLike, table: str | None = None, keep: Sequence[str] = ()
) -> list[Message]:
    """Write the file whole or not at all, and return what the user should know about it."""
    if (suffix := Path(path).suffix.lower()) not in _FORMATS:
        raise DiscrimError("unknown_export_format", path=shown_path(path), formats=_FORMATS)
    computation = Computation.of(model)
    if suffix == ".sql":
        text, notices = query(computation, "data" if table is None else table, keep)
        content = text.encode()
    elif table is not None or keep:
        raise DiscrimError("only_for_sql", option="keep" if keep else "table")
    elif not find_spec("onnx"):
        raise DiscrimError("no_onnx")
    else:
        from discrim.model.exports.onnx_graph import serialized

        content, notices = serialized(computation), []
    with atomic_write(path) as stream:
        stream.write(content)
    estimates = model.recipe.preprocessing.get("missing") == "estimate"
    return [notice("export_leaves_gaps")] * estimates + notices
