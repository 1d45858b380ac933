"""What `analyze`, `predict` and `compare` give: all that a report needs, in no language yet."""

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
from discrim.analysis.tables.worked import Worked, worked_table
from discrim.base.messages import DiscrimError, Message
from discrim.core.rows import Batch
from discrim.data.dataset import Origin
from discrim.model.model import Model
from discrim.request.options import Request
from discrim.validation.metrics import Metrics
from discrim.validation.roc import Roc


@dataclass(frozen=True, kw_only=True)
class Outcome:
    kind: ClassVar[str]

    request: Request
    options: Mapping[str, Any]  # Those that repeat the run, as they would be typed.
    origin: Origin
    classes: Sequence[str]
    method: Message  # Its name.
    summary: Summary
    results: Mapping[str, pl.DataFrame | Grid]
    notices: Sequence[Message]
    skipped: Mapping[str, Message] = field(default_factory=dict)  # Tables the data cannot support.
    metrics: Mapping[str, Metrics] = field(default_factory=dict)  # "training" and "held_out"
    predictions: Predictions | None = None

    @property
    def invocation(self) -> list[str]:
        """The command that gives it, and its file."""
        return [self.kind, self.origin.name]

    @property
    def classified(self) -> Predictions:
        if self.predictions is None:
            raise DiscrimError("no_model_in_comparison")
        return self.predictions

    @property
    def model(self) -> Model:
        return self.classified.classifier.model

    @property
    def variables(self) -> Sequence[str]:
        return (
            self.model.rule.moments.schema.columns if self.predictions else self.origin.predictors
        )

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        return {"summary": frame([vars(self.summary)])} | {
            key: each.frame() if isinstance(each, Grid) else each
            for key, each in self.results.items()
        }


@dataclass(frozen=True, kw_only=True)
class Comparison(Outcome):
    kind = "compare"


@dataclass(frozen=True, kw_only=True)
class Prediction(Outcome):
    kind = "predict"

    curves: Mapping[str, Sequence[Roc]]  # By sample, as the metrics are.
    roc_rows: int | None  # If ROC rests on a sample, its size.


@dataclass(frozen=True, kw_only=True)
class Analysis(Prediction):
    kind = "analyze"

    holdout: bool = False  # Whether the model was fitted to a training part alone.
    sample: Batch  # Training rows, on the rule's columns.
    sampled: bool = False  # Whether `sample` leaves some out.
    plot: ScorePlot | None = None
    normality_p_value: float | None = None  # Of Mardia's two tests together.
    criterion: Message | None = None  # By which variables were selected.
    entered: Sequence[str] = ()  # The rule's variables, in order of entry.
    casewise_complete: bool = True  # Whether that table has every row.
    worked: Sequence[Worked]

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        return super().tables | ({"steps": worked_table(self.worked)} if self.worked else {})


@dataclass(frozen=True, kw_only=True)
class FromParameters(Analysis):
    """Its rule was given, and not fitted. `sample` is the rows to classify, and the means."""

    kind = "parameters"

    covariances: Mapping[str | None, Grid]  # Those that the rule took, by class; None for all.
    samples_apart: bool  # Whether they came in a table of their own.

    @property
    def invocation(self) -> list[str]:
        return ["analyze", *[self.origin.name] * self.samples_apart]
