"""`export`, which writes a fitted estimator as SQL, ONNX or a calculator."""

from collections.abc import Sequence
from typing import Literal

from discrim.api.model_files import model_of
from discrim.base.files import PathLike
from discrim.base.messages import warn
from discrim.estimators.base import Discriminant
from discrim.model.exports.file import write_export


def export(
    model: Discriminant,
    path: PathLike,
    table: str | None = None,
    keep: str | Sequence[str] = (),
    precision: Literal["single", "double"] | None = None,
    lang: str | None = None,
) -> None:
    """Write a fitted estimator as SQL, ONNX or a calculator, to classify rows without Python.

    The export includes the estimator's steps, priors and costs. It gives each row's class, and its
    posteriors or, for a rule that has none, its squared distances.

    Parameters
    ----------
    model : a fitted discrim classifier
        Any but a density or kernel Fisher rule.
    path : str or path-like
        The file to write, whose ending chooses the format. A .sql file is one SELECT statement for
        SQLite, DuckDB or PostgreSQL. An .onnx file needs the `onnx` package. An .html file is a
        calculator, which works offline in any browser.
    table : str, default=None
        For SQL, the table or view that the query reads. None takes "data".
    keep : str or sequence of str, default=()
        For SQL, columns of that table to pass on to the result, such as its key.
    precision : {"single", "double"}, default=None
        For ONNX, whether it takes and gives float32 or float64. None takes "double".
    lang : {"en", "zh"}, default=None
        For a calculator, its language. None takes the locale's.

    Raises
    ------
    DiscrimError
        If the rule cannot be exported, the ending is unknown, or an option is given for a format
        that does not take it.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> import discrim
    >>> X, y = load_iris(return_X_y=True)
    >>> model = discrim.LinearDiscriminant().fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     discrim.export(model, f"{folder}/rule.sql", table="flowers", keep="id")
    """
    kept_columns = [keep] if isinstance(keep, str) else keep
    notices = write_export(model_of(model), path, table, kept_columns, precision, lang)
    warn(notices)
