"""Stepwise selection as a step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.messages import Message, notice
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.formula import Formula
from discrim.core.options import FLAG, option
from discrim.inference import stepwise
from discrim.steps.step import FittedStep, Step, TrainingData


@dataclass(frozen=True, kw_only=True)
class Selected(FittedStep):
    width: int  # Of the rows coming in.
    columns: Ints
    history: Sequence[stepwise.StepRecord] = ()

    def transform(self, X: Floats) -> Floats:
        return X[:, self.columns]

    def formula(self, x: Formula) -> Formula:
        return x[self.columns]

    def transform_training(self, data: TrainingData) -> TrainingData:
        return data.select(self.columns)

    def needed_inputs(self, outputs: Mask) -> Mask:
        return np.isin(np.arange(self.width), self.columns[outputs])

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        steps = [{"step": at + 1, **vars(step)} for at, step in enumerate(self.history)]
        return {"stepwise": steps} if steps else {}


@dataclass(frozen=True, kw_only=True)
class _Switch(Step):
    stepwise: bool = option(FLAG, False, group="stepwise")


@dataclass(frozen=True, kw_only=True)
class StepwiseSelection(stepwise.Stepwise, _Switch):
    name = "stepwise"
    fitted_type = Selected
    reduces = True

    @classmethod
    def by_convention(cls, convention: str, given: Mapping[str, Any]) -> dict[str, Any]:
        if convention == "sas" and not given.keys() & {"f_enter", "f_remove"}:
            return {"p_enter": 0.15, "p_remove": 0.15, "tolerance": 1e-8}
        return {}

    def fit(self, data: TrainingData) -> Selected:
        columns, history = self.select(data.moments_for_tests)
        return Selected(width=data.moments.width, columns=columns, history=history)

    def sentence(self) -> Message:
        return Message("report.paper_stepwise", {"rule": self.criterion()})

    def criterion(self) -> Message:
        enter, remove = map(abs, self.limits)
        limits = {
            "direction": Message(f"choice.direction:{self.direction}"),
            "name": "p" if self.by_p else "F",
            "enter": enter,
            "remove": remove,
            "tolerance": self.tolerance,
        }
        return Message("report.limits", limits)

    def notices(self, fitted: Selected, assumes_proportions: bool) -> list[Message]:
        return (
            []
            if len(fitted.columns)
            else [notice("nothing_selected", limit="p_enter" if self.by_p else "f_enter")]
        )
