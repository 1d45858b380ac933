"""`analyze`, `predict` and `compare`, for use from Python."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from discrim.analysis import analyze as _analyze
from discrim.analysis import compare as _compare
from discrim.analysis import predict as _predict
from discrim.analysis.results import Outcome
from discrim.analysis.summary import Summary
from discrim.base.files import PathLike
from discrim.base.messages import (
    LANGUAGES,
    DiscrimError,
    Message,
    Translator,
    locale_language,
    warn,
)
from discrim.model.file import read_model
from discrim.report import outputs
from discrim.report.build import build
from discrim.report.formats.json import tables_of
from discrim.report.formats.terminal import as_text
from discrim.request.options import Request
from discrim.validation.metrics import Metrics

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _translator(lang: str | None) -> Translator:
    if lang not in (None, *LANGUAGES):
        raise DiscrimError("bad_choice", option="lang", value=str(lang), choices=list(LANGUAGES))
    return Translator(lang or locale_language())


class Result:
    """An analysis. Print it, display it in a notebook, or `save` it as a report."""

    def __init__(self, outcome: Outcome, translator: Translator) -> None:
        self._outcome, self._translator = outcome, translator
        warn(outcome.notices)

    @property
    def summary(self) -> Summary:
        return self._outcome.summary

    @property
    def metrics(self) -> Mapping[str, Metrics]:
        """For "training" and "held_out"."""
        return self._outcome.metrics

    @property
    def notices(self) -> list[Message]:
        return list(self._outcome.notices)

    @property
    def skipped(self) -> Mapping[str, Message]:
        """For each table that the data could not support, the reason."""
        return self._outcome.skipped

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table at full precision, under the same keys in both languages."""
        return tables_of(self._outcome)

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """Every input row with its results. For a file too large for memory, `save_predictions`."""
        return pl.concat(self._outcome.classified.frames(self._translator))

    @cached_property
    def model(self) -> Any:
        """The fitted scikit-learn estimator, with every step. It takes the table's own columns."""
        from discrim.api.model_files import estimator_of

        return estimator_of(self._outcome.model)

    def figures(self, lang: str | None = None) -> dict[str, Figure]:
        """The report's charts as matplotlib figures."""
        return {chart.key: chart.draw() for chart in build(self._outcome, self._in(lang)).charts()}

    def text(self, lang: str | None = None, full: bool = False) -> str:
        return as_text(self._outcome, self._in(lang), full)

    def save(self, path: PathLike, lang: str | None = None) -> None:
        """Write the report as .html, .docx, .xlsx or .json."""
        outputs.save(self._outcome, self._in(lang), [path])

    def save_predictions(self, path: PathLike, lang: str | None = None) -> None:
        """Write every row with its results as .csv, .tsv, .xlsx or .parquet."""
        outputs.save(self._outcome, self._in(lang), predictions=path)

    def _in(self, lang: str | None) -> Translator:
        return self._translator if lang is None else _translator(lang)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from discrim.report.formats.html import as_html

        return as_html(self._outcome, self._translator, "notebook")


def analyze(
    data: Any = None, target: str | int | None = None, *, lang: str | None = None, **options: Any
) -> Result:
    """Fit, validate and test a rule on a file, a folder of files, or a pandas or polars frame.

    The options are those of `discrim analyze`, with underscores for hyphens. With `parameters`,
    a sheet of means and covariances, `data` holds the samples to classify, or is left out.

    >>> import discrim
    >>> data = {"x": [1, 2, 4, 7, 8, 9.5, 3], "kind": ["a", "a", "a", "b", "b", "b", None]}
    >>> result = discrim.analyze(data, target="kind")
    >>> result.summary.accuracy, result.predictions["predicted"][-1]
    (1.0, 'a')
    """
    translator = _translator(lang)
    return Result(
        _analyze.analyze(data, Request.of({"target": target, **options}, "analyze")), translator
    )


def compare(
    data: Any, target: str | int | None = None, *, lang: str | None = None, **options: Any
) -> Result:
    """Validate every method on the same folds. `summary.method` is the one recommended."""
    translator = _translator(lang)
    return Result(
        _compare.compare(data, Request.of({"target": target, **options}, "compare")), translator
    )


def predict(model: Any, data: Any, *, lang: str | None = None, **options: Any) -> Result:
    """Classify a file or a frame with a model file or a fitted estimator."""
    translator, request = _translator(lang), Request.of(options, "predict")
    if isinstance(model, str | os.PathLike):
        fitted = read_model(model)
    else:
        from discrim.api.model_files import model_of

        fitted = model_of(model)
    return Result(_predict.predict(fitted, data, request), translator)
