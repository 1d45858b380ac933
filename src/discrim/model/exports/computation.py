"""What an exported model does to a row, from its raw columns to its class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.formula import HUGE, Formula, joined, where
from discrim.core.labels import numbers_among
from discrim.model.model import Model

# The square of a value within this, in any sane units, does not overflow.
_LARGEST = 1e120


@dataclass(frozen=True)
class Computation:
    """Its formulas start from the operations `numbers` and `categories`, which read columns.

    A category is read as its place. What is neither a value nor a gap is read as `HUGE`.
    """

    numbers: Sequence[str]
    categories: Mapping[str, Mapping[str, float]]  # Column → spelling → place, or NaN.
    labels: Sequence[str | float]
    choice: Formula  # A place among the labels; one past them for a row that gets no class.
    measure: str  # "posterior", or "distance" for a rule that has none.
    measures: Formula
    names: Sequence[str]  # Of the measures' columns, as in a predictions file.

    @staticmethod
    def of(model: Model) -> Computation:
        encoding, rule = model.inputs, model.rule
        if not rule.moments.width:
            raise DiscrimError("nothing_to_save")
        numbers = [column for column in encoding.columns if column not in encoding.levels]
        categories = {
            column: {
                spelling: np.nan if at < 0 else at
                for spelling, at in encoding.spellings(column).items()
            }
            for column in encoding.columns
            if column in encoding.levels
        }
        x, usable = _prepared(model, numbers, categories)
        if (scores := rule.formula(x)) is None:
            choice = model.recipe.choice
            raise DiscrimError(
                "cannot_export_choice" if choice else "cannot_export_method",
                method=model.recipe.method.name,
            )
        scores = where(usable.is_gap(), np.nan, scores)
        if rule.probabilistic:
            measure, measures = "posterior", scores.posterior()
        else:
            measure, distances = "distance", rule.distance_formula(x)
            measures = where(
                usable.is_gap(), np.nan, where(distances <= HUGE / 2, distances, np.nan)
            )
        classes = model.schema.classes
        return Computation(
            numbers,
            categories,
            model.classes.tolist() if model.classes.dtype.kind in "iufb" else classes,
            _choice(model, scores, measures),
            measure,
            measures,
            [f"{measure}_{label}" for label in classes],
        )


def _prepared(
    model: Model, numbers: Sequence[str], categories: Mapping[str, Mapping[str, float]]
) -> tuple[Formula, Formula]:
    """The rule's own columns, and a column that is a gap if the row cannot be classified."""
    read = [Formula("numbers", [], len(numbers), numbers)] * bool(numbers)
    read += [Formula("categories", [], 1, each) for each in categories.items()]
    raw, places = joined(read), {name: at for at, name in enumerate([*numbers, *categories])}
    x = _encoded(model, where(abs(raw) <= _LARGEST, raw, np.nan), places)
    for step in model.steps:
        x = step.formula(x)
    usable = x.sum()
    if model.recipe.accepts_missing:
        # An infinity or an unknown category is no gap, so filling it in must not hide it.
        used = abs(raw[[places[column] for column in model.columns]])
        usable += where(used.is_gap(), 0.0, where(used <= _LARGEST, 0.0, np.nan)).sum()
    return x, usable


def _encoded(model: Model, values: Formula, places: Mapping[str, int]) -> Formula:
    encoding = model.inputs
    parts, order, coded = [values], list[int](), dict[tuple[float, ...], list[int]]()
    for column in encoding.columns:
        at = places[column]
        if column in encoding.levels:
            indicators = values[[at]].indicators(np.arange(1, len(encoding.levels[column])))
            start = sum(part.width for part in parts)
            parts.append(where(values[[at]].is_gap(), np.nan, indicators))
            order += range(start, start + indicators.width)
            continue
        if codes := tuple(numbers_among(encoding.gap_marks(column))):
            coded.setdefault(codes, []).append(len(order))
        order.append(at)
    x = joined(parts)[order]
    if not coded:
        return x
    cleared = [where(x[each].among(codes), np.nan, x[each]) for codes, each in coded.items()]
    return x.replacing(np.concatenate(list(coded.values())), joined(cleared))


def _choice(model: Model, scores: Formula, posteriors: Formula) -> Formula:
    rule, merits = model.rule, scores
    if rule.costs is not None:
        merits = (posteriors @ (rule.costs / np.abs(rule.costs).max())).floored_log() * -1
    choice = merits.first_best(rule.tie)
    if not model.min_posterior:
        return choice
    doubtful = posteriors.max() <= np.nextafter(model.min_posterior, 0)
    return where(doubtful, rule.n_classes, choice)
