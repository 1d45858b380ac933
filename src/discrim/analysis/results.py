"""What `analyze`, `predict` and `compare` return: all that a report needs, in no language yet.

`report` turns an outcome into a document, and `api` wraps one for the library's users.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import polars as pl

from discrim.analysis.predictions import Predictions
from discrim.analysis.score_plot import ScorePlot
from discrim.analysis.summary import Summary
from discrim.analysis.tables.grid import Grid, frame
from discrim.analysis.tables.worked import WorkedStep, worked_table
from discrim.base.messages import DiscrimError, Message
from discrim.core.rows import Batch
from discrim.data.dataset import Origin
from discrim.model.model import Model
from discrim.request.options import Request
from discrim.validation.metrics import Metrics
from discrim.validation.roc import Roc


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What the results of every command have in common.

    Attributes
    ----------
    kind : str
        "analyze", "parameters", "predict" or "compare".
    request : Request
    options : mapping
        The options that repeat the run, as they would be typed.
    origin : Origin
        Where the data came from, and how they were read.
    classes : sequence of str
        The class labels, in the order of their codes.
    method : Message
        The method's name.
    summary : Summary
    results : mapping of str to frame or Grid
        The result tables, in the shape that a report prints. `tables` has them all as frames.
    notices : sequence of Message
    skipped : mapping of str to Message
        For each table that the data could not support, the reason.
    metrics : mapping of str to Metrics
        For the samples "training" and "held_out", or those of them that there are, and for any
        further ones (see `analysis.study`). The last is the one to quote.
    predictions : Predictions or None
        None for a comparison, which has no one model.
    test_files : mapping of str to str
        In an analysis, the name of each test table, by its sample.
    cross_validation : Summary or None
        Has the scheme of the sample "cross_validated", if there is one.
    """

    kind: ClassVar[str]

    request: Request
    options: Mapping[str, Any]
    origin: Origin
    classes: Sequence[str]
    method: Message
    summary: Summary
    results: Mapping[str, pl.DataFrame | Grid]
    notices: Sequence[Message]
    skipped: Mapping[str, Message] = field(default_factory=dict)
    metrics: Mapping[str, Metrics] = field(default_factory=dict)
    predictions: Predictions | None = None
    test_files: Mapping[str, str] = field(default_factory=dict)
    cross_validation: Summary | None = None

    @property
    def samples(self) -> list[str]:
        """The keys of `metrics` in the order in which a report sets them side by side."""
        return sorted(self.metrics, key=lambda sample: sample.startswith("test_"))

    @property
    def invocation(self) -> list[str]:
        """The words of the command that repeats the run, after `discrim` and before the options."""
        return [self.kind, self.origin.name]

    @property
    def required_predictions(self) -> Predictions:
        """The `predictions`. Asking a comparison for them raises `DiscrimError`."""
        if self.predictions is None:
            raise DiscrimError("no_model_in_comparison")
        return self.predictions

    @property
    def model(self) -> Model:
        """The model that classified the rows. Asking a comparison for it raises `DiscrimError`."""
        return self.required_predictions.classifier.model

    @property
    def variables(self) -> Sequence[str]:
        """The columns that the rule takes after any steps or, in a comparison, the predictors."""
        if self.predictions is None:
            return self.origin.predictors
        return self.model.rule.moments.schema.columns

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The summary and every result table, as frames."""
        tables = {"summary": frame([vars(self.summary)])}
        for key, table in self.results.items():
            tables[key] = table.frame() if isinstance(table, Grid) else table
        return tables


@dataclass(frozen=True, kw_only=True)
class Comparison(Outcome):
    """The outcome of validating several methods on the same folds.

    `titles` has what a report calls each of the user's own candidates. It is empty if there were
    none, and every method was compared. `candidate_options` has the options that define each.

    `full_reports` has, by row, the options of `analyze` that repeat its figures on the same folds.
    A method that could not be fitted has none, and nor has a row that no analysis can repeat.
    """

    kind = "compare"

    titles: Mapping[str, Message | str] = field(default_factory=dict)
    candidate_options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    full_reports: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Prediction(Outcome):
    """The outcome of classifying a table with one model.

    Attributes
    ----------
    curves : mapping of str to sequence of Roc
        Each class's curve, for each sample in `metrics`.
    roc_rows : int or None
        The number of rows that the curves rest on, if that is only a sample of them.
    """

    kind = "predict"

    curves: Mapping[str, Sequence[Roc]]
    roc_rows: int | None


@dataclass(frozen=True, kw_only=True)
class Analysis(Prediction):
    """The outcome of fitting a model to a table, validating it, and classifying the table with it.

    Attributes
    ----------
    holdout : bool
        Whether the model was fitted to a training part of the rows alone.
    sample : Batch
        Training rows, on the rule's columns, for charts and checks.
    sampled : bool
        Whether `sample` leaves some rows out.
    sample_before_pca : Batch or None
        Such rows in the variables that principal components replaced, if those are few.
    plot : ScorePlot or None
        None if the model has no axes to plot.
    normality_p_value : float or None
        That of Mardia's two tests together, if they could be run.
    criterion : Message or None
        How variables were selected, if they were.
    entered : sequence of str
        The rule's variables, in the order in which any stepwise selection entered them.
    casewise_complete : bool
        Whether the table `casewise` has every row.
    worked : sequence of WorkedStep
        The calculation step by step. It is empty unless it was asked for.
    """

    kind = "analyze"

    holdout: bool = False
    sample: Batch
    sampled: bool = False
    sample_before_pca: Batch | None = None
    plot: ScorePlot | None = None
    normality_p_value: float | None = None
    criterion: Message | None = None
    entered: Sequence[str] = ()
    casewise_complete: bool = True
    worked: Sequence[WorkedStep]

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The summary, every result table and any worked steps, as frames."""
        if not self.worked:
            return super().tables
        return super().tables | {"steps": worked_table(self.worked)}


@dataclass(frozen=True, kw_only=True)
class FromParameters(Analysis):
    """The outcome of an analysis whose rule comes from given means and covariances.

    There are no training rows, so `sample` holds the rows to classify and the class means. The
    `worked` steps are given without being asked for.

    Attributes
    ----------
    covariances : mapping of str or None to Grid
        The covariances that the rule took: one for each class, or a common one under None.
    samples_apart : bool
        Whether the rows to classify came in a table of their own, and not on the parameter sheet.
    """

    kind = "parameters"

    covariances: Mapping[str | None, Grid]
    samples_apart: bool

    @property
    def invocation(self) -> list[str]:
        return ["analyze", self.origin.name] if self.samples_apart else ["analyze"]
