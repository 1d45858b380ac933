"""The results of an analysis: numbers under language-neutral keys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis.classifier import Classifier
from discrim.analysis.dataset import Dataset
from discrim.analysis.findings import prediction_frames
from discrim.analysis.request import Request
from discrim.core.arrays import Floats
from discrim.core.rows import Batch
from discrim.evaluation.metrics import Metrics
from discrim.evaluation.roc import Roc
from discrim.messages import DiscrimError, Message, Voice


@dataclass(frozen=True)
class Grid:
    """One or more matrices on the same two labelled axes."""

    row_kind: str
    rows: Sequence[Any]
    column_kind: str
    columns: Sequence[Any]
    layers: Mapping[str, Floats]

    def frame(self) -> pl.DataFrame:
        """In long form, so that no label of the user's becomes a column's name."""
        rows, columns = np.divmod(np.arange(len(self.rows) * len(self.columns)), len(self.columns))
        labels = {
            self.row_kind: pl.Series(self.rows).gather(rows),
            self.column_kind: pl.Series(self.columns).gather(columns),
        }
        return frame(labels | {name: values.ravel() for name, values in self.layers.items()})


def frame(data: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """From columns or from records, with null for what is undefined."""
    return pl.DataFrame(data, infer_schema_length=None).fill_nan(None)


@dataclass(frozen=True)
class Worked:
    """One matrix in the worked calculation."""

    step: str
    grid: Grid
    label: str | None = None


@dataclass(frozen=True)
class Summary:
    """`accuracy` and its interval are held-out figures, and None if nothing was held out."""

    method: str
    rows: float
    classes: int
    variables: int
    validation: str  # "loo", "kfold", "holdout", "given", "none", or "new" for a saved model.
    folds: int = 0
    repeats: int = 0
    grouped: bool = False
    held_out_rows: float | None = None
    accuracy: float | None = None
    accuracy_low: float | None = None
    accuracy_high: float | None = None
    training_accuracy: float | None = None
    baseline: float | None = None
    largest_class: str | None = None
    positive: str | None = None
    shrinkage: float | None = None
    pooling: float | None = None
    permutation_p_value: float | None = None
    misclassified: int = 0
    unlabelled: int = 0
    atypical: int = 0
    disagreements: int = 0


@dataclass(frozen=True)
class Analysis:
    kind: str  # "analyze", "predict" or "compare"
    request: Request
    dataset: Dataset
    summary: Summary
    results: Mapping[str, pl.DataFrame | Grid]
    notices: Sequence[Message]
    classifier: Classifier | None = None
    skipped: Mapping[str, Message] = field(default_factory=dict)  # Tables the data cannot support.
    metrics: Mapping[str, Metrics] = field(default_factory=dict)  # "training" and "held_out"
    curves: Mapping[str, Sequence[Roc]] = field(default_factory=dict)
    roc_rows: int | None = None  # If ROC rests on a sample, its size.
    sample: Batch | None = None  # Training rows, on the model's columns, for charts.
    sampled: bool = False  # Whether `sample` leaves some out.
    worked: Sequence[Worked] = ()

    @property
    def classes(self) -> Sequence[str]:
        return self.dataset.rows.schema.classes

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        tables = {"summary": frame([vars(self.summary)])}
        tables |= {
            key: each.frame() if isinstance(each, Grid) else each
            for key, each in self.results.items()
        }
        if self.worked:
            tables["steps"] = pl.concat(
                frame(
                    {"step": [each.step], "class": pl.Series([each.label], dtype=pl.String)}
                ).join(
                    each.grid.frame().select(
                        row=pl.nth(0).cast(pl.String),
                        column=pl.nth(1).cast(pl.String),
                        value=pl.nth(2),
                    ),
                    how="cross",
                )
                for each in self.worked
            )
        return tables

    def predictions(self, voice: Voice) -> Iterator[pl.DataFrame]:
        if self.classifier is None:
            raise DiscrimError("no_model_in_comparison")
        return prediction_frames(self.dataset, self.classifier, voice)
