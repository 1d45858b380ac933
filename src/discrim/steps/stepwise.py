"""Stepwise selection as a step. The search itself is in `inference/stepwise.py`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.messages import Message, notice
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.formula import Formula
from discrim.core.options import FLAG, option
from discrim.core.rows import Schema
from discrim.inference.stepwise import StepRecord, Stepwise
from discrim.steps.step import FittedStep, Step, TrainingData

# The defaults of SAS's PROC STEPDISC. Ours are SPSS's.
_SAS_DEFAULTS = {"p_enter": 0.15, "p_remove": 0.15, "tolerance": 1e-8}


@dataclass(frozen=True, kw_only=True)
class Selected(FittedStep):
    """The columns that a selection kept."""

    width: int  # The number of columns coming in.
    columns: Ints
    history: Sequence[StepRecord] = ()  # The steps of a stepwise search.

    def transform(self, X: Floats) -> Floats:
        return X[:, self.columns]

    def output_schema(self, schema: Schema) -> Schema:
        return schema.select(self.columns)

    def transform_training(self, data: TrainingData) -> TrainingData:
        # The moments of some columns are part of those of all, and need no pass over the rows.
        return data.select(self.columns)

    def formula(self, x: Formula) -> Formula:
        return x[self.columns]

    def example_inputs(self, outputs: Floats) -> Floats:
        inputs = np.zeros((len(outputs), self.width))
        inputs[:, self.columns] = outputs
        return inputs

    def needed_inputs(self, outputs: Mask) -> Mask:
        return np.isin(np.arange(self.width), self.columns[outputs])

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        if not self.history:
            return {}
        numbered = enumerate(self.history, start=1)
        return {"stepwise": [{"step": number, **vars(record)} for number, record in numbered]}


@dataclass(frozen=True, kw_only=True)
class _Switch(Step[Selected]):
    """The flag is declared in a base class so that help lists it before the search's options."""

    stepwise: bool = option(FLAG, False, group="stepwise")


@dataclass(frozen=True, kw_only=True)
class StepwiseSelection(Stepwise, _Switch):
    """Selects columns by Wilks' lambda."""

    name = "stepwise"
    needs_all_rows = False
    reads_rows = False
    reduces = True

    @classmethod
    def by_convention(cls, convention: str, given: Mapping[str, Any]) -> dict[str, Any]:
        if convention == "sas" and not given.keys() & {"f_enter", "f_remove"}:
            return dict(_SAS_DEFAULTS)
        return {}

    def fit(self, data: TrainingData) -> Selected:
        columns, history = self.select(data.moments_for_tests)
        return Selected(width=data.moments.width, columns=columns, history=history)

    def sentence(self) -> Message:
        return Message("report.paper_stepwise", {"rule": self.criterion()})

    def criterion(self) -> Message:
        enter, remove = map(abs, self.limits)
        fields = {
            "direction": Message(f"choice.direction:{self.direction}"),
            "name": "p" if self.by_p else "F",
            "enter": enter,
            "remove": remove,
            "tolerance": self.tolerance,
        }
        return Message("report.limits", fields)

    def notices(self, fitted: Selected, assumes_proportions: bool) -> list[Message]:
        if len(fitted.columns):
            return []
        return [notice("nothing_selected", limit="p_enter" if self.by_p else "f_enter")]
