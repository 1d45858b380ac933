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
from discrim.analysis.request import Request
from discrim.analysis.results import Analysis, Summary
from discrim.estimators.model_file import read_model
from discrim.evaluation.metrics import Metrics
from discrim.files import PathLike
from discrim.messages import LANGUAGES, DiscrimError, Message, Voice, locale_language, warn
from discrim.report import outputs
from discrim.report.build import build
from discrim.report.terminal import as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _voice(lang: str | None) -> Voice:
    if lang not in (None, *LANGUAGES):
        raise DiscrimError("bad_choice", option="lang", value=str(lang), choices=list(LANGUAGES))
    return Voice(lang or locale_language())


class Result:
    """An analysis. Print it, display it in a notebook, or `save` it as a report."""

    def __init__(self, analysis: Analysis, voice: Voice) -> None:
        self._analysis, self._voice = analysis, voice
        warn(analysis.notices)

    @property
    def summary(self) -> Summary:
        return self._analysis.summary

    @property
    def metrics(self) -> Mapping[str, Metrics]:
        """For "training" and "held_out"."""
        return self._analysis.metrics

    @property
    def notices(self) -> list[Message]:
        return list(self._analysis.notices)

    @property
    def skipped(self) -> Mapping[str, Message]:
        """For each table that the data could not support, the reason."""
        return self._analysis.skipped

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table at full precision, under the same keys in both languages."""
        return outputs.tables_of(self._analysis, self._voice)

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """Every input row with its results. For a file too large for memory, `save_predictions`."""
        return pl.concat(self._analysis.predictions(self._voice))

    @cached_property
    def model(self) -> Any:
        """The fitted scikit-learn estimator."""
        from discrim.estimators.persistence import estimator_of

        if self._analysis.classifier is None:
            raise DiscrimError("no_model_in_comparison")
        return estimator_of(self._analysis.classifier.model)

    def figures(self, lang: str | None = None) -> dict[str, Figure]:
        """The report's charts as matplotlib figures."""
        return {chart.key: chart.draw() for chart in build(self._analysis, self._in(lang)).charts()}

    def text(self, lang: str | None = None, full: bool = False) -> str:
        return as_text(self._analysis, self._in(lang), full)

    def save(self, path: PathLike, lang: str | None = None) -> None:
        """Write the report as .html, .docx, .xlsx or .json."""
        outputs.save(self._analysis, self._in(lang), [path])

    def save_predictions(self, path: PathLike, lang: str | None = None) -> None:
        """Write every row with its results as .csv, .tsv, .xlsx or .parquet."""
        outputs.save(self._analysis, self._in(lang), predictions=path)

    def _in(self, lang: str | None) -> Voice:
        return self._voice if lang is None else _voice(lang)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from discrim.report.html import as_html

        return as_html(self._analysis, self._voice, "notebook")


def analyze(
    data: Any, target: str | int | None = None, *, lang: str | None = None, **options: Any
) -> Result:
    """Fit, validate and test a rule on a file, a folder of files, or a pandas or polars frame.

    The options are those of `discrim analyze`, with underscores for hyphens.

    >>> import discrim
    >>> data = {"x": [1, 2, 4, 7, 8, 9.5, 3], "kind": ["a", "a", "a", "b", "b", "b", None]}
    >>> result = discrim.analyze(data, target="kind")
    >>> result.summary.accuracy, result.predictions["predicted"][-1]
    (1.0, 'a')
    """
    voice = _voice(lang)
    return Result(
        _analyze.analyze(data, Request.of({"target": target, **options}, "analyze")), voice
    )


def compare(
    data: Any, target: str | int | None = None, *, lang: str | None = None, **options: Any
) -> Result:
    """Validate every method on the same folds. `summary.method` is the one recommended."""
    voice = _voice(lang)
    return Result(
        _compare.compare(data, Request.of({"target": target, **options}, "compare")), voice
    )


def predict(model: Any, data: Any, *, lang: str | None = None, **options: Any) -> Result:
    """Classify a file or a frame with a model file or a fitted estimator."""
    voice, request = _voice(lang), Request.of(options, "predict")
    if isinstance(model, str | os.PathLike):
        fitted = read_model(model)
    else:
        from discrim.estimators.persistence import model_of

        fitted = model_of(model)
    return Result(_predict.predict(fitted, data, request), voice)
