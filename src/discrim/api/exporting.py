"""A fitted estimator as SQL or ONNX."""

from collections.abc import Sequence

from discrim.api.model_files import model_of
from discrim.base.files import PathLike
from discrim.base.messages import warn
from discrim.estimators.base import Discriminant
from discrim.model.exports.file import write_export


def export(
    model: Discriminant, path: PathLike, table: str | None = None, keep: str | Sequence[str] = ()
) -> None:
    """Write a fitted estimator, with its steps and costs, as a .sql or an .onnx file.

    The SQL reads `table` ("data" by default), and passes on the columns named in `keep`.
    """
    warn(write_export(model_of(model), path, table, [keep] if isinstance(keep, str) else keep))
