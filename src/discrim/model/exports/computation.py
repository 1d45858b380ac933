"""What an exported model does to a row, from its raw columns to its class, as formulas."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.formula import HUGE, Formula, joined, where
from discrim.core.labels import gap_codes_of
from discrim.methods import METHODS
from discrim.model.model import Model
from discrim.steps.encode import Encoding

# The square of a value within this, in any sane units, does not overflow.
LARGEST = 1e120
# The mean square of a column of 0 and 1 is its mean. A few filled gaps move it by less than this
# share. A column that is wrongly taken for one is only read more slowly.
_BOOLEAN_TOLERANCE = 0.1


@dataclass(frozen=True, kw_only=True)
class Computation:
    """The whole of a model, for the writers of SQL and ONNX.

    Its formulas start from the operations `numbers` and `categories`, which read columns. A
    category is read as its index. What is neither a value nor missing is read as `HUGE`.

    Attributes
    ----------
    numbers : sequence of str
        The numeric columns.
    categories : mapping
        By categorical column, the index of the category that each spelling stands for, or NaN.
    choice : Formula of width 1
        An index into `labels`, or one past them for a row that gets no class.
    measure : str
        "posterior", or "distance" for a rule that has no posteriors.
    measures : Formula of width n_classes
    names : sequence of str
        The names of the measures' columns, as in a predictions file.
    encoding : Encoding
        What the model knows of its columns, for a writer that can match more than exact spellings.
    used_columns : sequence of str
        The columns on which the results depend.
    boolean_columns : collection of str
        The numeric columns that seem to have held only 0 and 1, and so may be stored as booleans.
    thousands_limits : mapping
        By numeric column, the size up to which text such as 1.234 may stand for 1234. A column in
        which no such text is in doubt is left out.
    accepts_missing : bool
        Whether a missing value may get further than a cell that cannot be read.
    """

    numbers: Sequence[str]
    categories: Mapping[str, Mapping[str, float]]
    labels: Sequence[str | float]
    choice: Formula
    measure: str
    measures: Formula
    names: Sequence[str]
    encoding: Encoding
    used_columns: Sequence[str]
    boolean_columns: Collection[str]
    thousands_limits: Mapping[str, float]
    accepts_missing: bool

    @staticmethod
    def of(model: Model, largest: float = LARGEST) -> Computation:
        """Return the model's computation, or refuse if a step or the rule has no formula.

        A row with a value beyond ±`largest` gets no class.
        """
        rule = model.rule
        if not rule.moments.width:
            raise DiscrimError("nothing_to_save")
        encoding = model.inputs
        numbers = [column for column in encoding.columns if column not in encoding.levels]
        categories = {
            column: _category_indices(encoding, column)
            for column in encoding.columns
            if column in encoding.levels
        }
        stages, unusable = _stages(model, numbers, categories, largest)
        x = stages[-1]
        scores = where(unusable, np.nan, rule_scores(model, x))
        if rule.probabilistic:
            measure = "posterior"
            measures = scores.posterior()
        else:
            measure = "distance"
            distances = rule.distance_formula(x)
            finite_distances = where(distances <= HUGE / 2, distances, np.nan)
            measures = where(unusable, np.nan, finite_distances)
        classes = model.schema.classes
        return Computation(
            numbers=numbers,
            categories=categories,
            labels=model.classes.tolist() if model.classes.dtype.kind in "iufb" else classes,
            choice=_unless_rejected(model, stages, _choice(model, scores, measures)),
            measure=measure,
            measures=measures,
            names=[f"{measure}_{label}" for label in classes],
            encoding=encoding,
            used_columns=model.columns,
            boolean_columns=_boolean_columns(model),
            thousands_limits=_thousands_limits(model),
            accepts_missing=model.recipe.accepts_missing,
        )


def _boolean_columns(model: Model) -> set[str]:
    """Return the names of the columns whose moments are those of 0 and 1."""
    moments = model.reference.moments or model.real_moments  # The first are from before any PCA.
    mean_squares = (moments.within.diagonal + moments.counts @ moments.means**2) / moments.n
    is_boolean = np.isclose(mean_squares, moments.centre, rtol=_BOOLEAN_TOLERANCE, atol=0)
    return set(moments.schema.of(np.flatnonzero(is_boolean)))


def _thousands_limits(model: Model) -> dict[str, float]:
    """Return, by column, the size up to which a thousand times a value fits the training range.

    It fits if it lies within the range, or is nearer to it, as a ratio, than the value itself is.
    """
    if model.training is None:
        return {}
    ranges = model.training.ranges
    largest = np.maximum(np.abs(ranges.least), np.abs(ranges.greatest))
    smallest = np.abs(np.clip(0.0, ranges.least, ranges.greatest))
    limits = np.maximum(largest / 1000, np.sqrt(smallest / 1000) * np.sqrt(largest))
    return {
        feature.column: limit
        for feature, limit in zip(model.inputs.features, limits.tolist(), strict=True)
        if limit >= 1  # A thousands mark has no smaller number before it.
    }


def _category_indices(encoding: Encoding, column: str) -> dict[str, float]:
    spellings = encoding.spellings(column)
    return {spelling: np.nan if index < 0 else index for spelling, index in spellings.items()}


def rule_scores(model: Model, x: Formula) -> Formula:
    method = model.recipe.method
    scores = model.deciding_rule.formula(x) if method.exportable else None
    if scores is None:
        raise DiscrimError(
            "cannot_export_choice" if model.recipe.choice else "cannot_export_method",
            method=method.name,
            methods=[name for name, other in METHODS.items() if other.exportable],
        )
    return scores


def _stages(
    model: Model,
    numbers: Sequence[str],
    categories: Mapping[str, Mapping[str, float]],
    largest: float,
) -> tuple[list[Formula], Formula]:
    """Return `Model.stages` as formulas, and the condition that a row cannot be classified."""
    read = [Formula("numbers", [], len(numbers), numbers)] if numbers else []
    read += [Formula("categories", [], 1, item) for item in categories.items()]
    raw = joined(read)
    raw_indices = {name: index for index, name in enumerate([*numbers, *categories])}
    stages = [encoded(model.inputs, where(abs(raw) <= largest, raw, np.nan), raw_indices)]
    for step, fitted in zip(model.recipe.steps, model.steps, strict=True):
        transformed = fitted.formula(stages[-1])
        if transformed is None:
            raise DiscrimError("cannot_export_step", option=step.name)
        stages.append(transformed)
    total = stages[-1].sum()  # It is NaN if any of the columns is.
    if model.recipe.accepts_missing:
        # An infinity or an unknown category is not missing, so filling it in must not hide it.
        used = abs(raw[[raw_indices[column] for column in model.columns]])
        total += where(used.is_gap(), 0.0, where(used <= largest, 0.0, np.nan)).sum()
    return stages, total.is_gap()


def encoded(encoding: Encoding, values: Formula, indices: Mapping[str, int]) -> Formula:
    """Return `Encoding.matrix` as a formula. `indices` says where each column lies in `values`."""
    parts = [values]
    sources: list[int] = []  # Each feature's column among the joined parts.
    features_by_gap_codes: dict[tuple[float, ...], list[int]] = {}
    for column in encoding.columns:
        if column in encoding.levels:
            category = values[[indices[column]]]
            indicators = category.indicators(np.arange(1, len(encoding.levels[column])))
            start = sum(part.width for part in parts)
            parts.append(where(category.is_gap(), np.nan, indicators))
            sources += range(start, start + indicators.width)
            continue
        gap_codes = tuple(gap_codes_of(encoding.gap_marks(column)))
        if gap_codes:
            features_by_gap_codes.setdefault(gap_codes, []).append(len(sources))
        sources.append(indices[column])
    x = joined(parts)[sources]
    if not features_by_gap_codes:
        return x
    cleared = [
        where(x[features].among(codes), np.nan, x[features])
        for codes, features in features_by_gap_codes.items()
    ]
    return x.replacing(np.concatenate(list(features_by_gap_codes.values())), joined(cleared))


def judged_formula(model: Model, stages: Sequence[Formula]) -> Formula:
    """Return `Model.judged` as a formula: the columns on which a row's typicality is judged."""
    judged = stages[model.reference.stage]
    columns = model.reference.columns
    return judged if columns is None else judged[columns]


def _unless_rejected(model: Model, stages: Sequence[Formula], choice: Formula) -> Formula:
    """Return the choice, with no class for a row whose typicality is under the model's least."""
    if model.reject is None or model.typicality is None:
        return choice
    judged = judged_formula(model, stages)
    least_excess = (model.typicality.excess_formula(judged, model.reject) * -1).max() * -1
    return where(least_excess <= 1, choice, model.rule.n_classes)


def _choice(model: Model, scores: Formula, posteriors: Formula) -> Formula:
    """Return `Rule.decide` as a formula, with no class for a row that is left undecided."""
    choice = model.rule.decide_formula(scores, posteriors)
    undecided = is_undecided(model, posteriors)
    return choice if undecided is None else where(undecided, model.rule.n_classes, choice)


def is_undecided(model: Model, posteriors: Formula) -> Formula | None:
    """Return the condition that no posterior reaches the model's least, or None if it has none."""
    if not model.min_posterior:
        return None
    return posteriors.max() <= float(np.nextafter(model.min_posterior, 0))
