"""The tables of canonical functions and of classification functions."""

from __future__ import annotations

import numpy as np

from discrim.analysis.tables.grid import Grid, Tables, frame
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Ints
from discrim.core.canonical import Axes, canonical_axes
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.model.model import Model
from discrim.rules.covariance import pooled_metric
from discrim.rules.rule import Rule
from discrim.validation.intervals import ratio

MOST_QUADRATIC_COLUMNS = 30


def reported_axes(model: Model, moments: Moments, rows: Rows | None) -> Axes | None:
    """The rule's own axes if it classifies on some; otherwise the size-weighted canonical axes."""
    if own := model.rule.axes or model.axes:
        return own
    if not moments.width:
        return None
    if model.rule.outliers:  # Outliers would turn the axes away from the rule's.
        moments, rows = model.rule.moments, None
    wide = moments.dof <= moments.width or moments.within.wide
    shrinkage = (model.rule.state.shrinkage or ("auto" if rows else 0.5)) if wide else 0.0
    try:
        moments, metric, _, _ = pooled_metric(moments.pooled(), rows, shrinkage)
    except DiscrimError:
        return None
    return canonical_axes(moments, metric, moments.counts).keep(model.recipe.method.components)


def canonical_tables(
    rule: Rule, axes: Axes, moments: Moments, candidates: tuple[Moments, Ints] | None = None
) -> Tables:
    """`candidates` are all the columns that stepwise had, and the places of those it chose."""
    moments = rule.moments if rule.outliers else moments
    schema = moments.schema
    values, functions = axes.eigenvalues, list(range(1, axes.count + 1))
    eigenvalues = {
        "function": np.arange(len(values)) + 1,
        "eigenvalue": values,
        "share": axes.shares,
        "cumulative": axes.shares.cumsum(),
        "canonical_correlation": np.sqrt(values / (1 + values)),
    }
    tables: Tables = {
        "eigenvalues": frame(eigenvalues),
        "centroids": Grid(
            "class", schema.classes, "function", functions, {"centroid": axes.centroids}
        ),
    }
    if rule.has_feature_space:
        return tables
    coefficients = axes.coefficients
    layers = {
        "raw": np.vstack([coefficients, axes.constants]),
        "standardized": np.vstack(
            [coefficients * moments.deviations[:, None], np.full(axes.count, np.nan)]
        ),
    }
    tables["canonical_coefficients"] = Grid(
        "variable", [*schema.columns, None], "function", functions, layers
    )
    tables["structure"] = _structure(axes, *candidates or (moments, np.arange(moments.width)))
    if (cut := _threshold(rule, axes, moments)) is not None:
        above, below = (schema.classes[at] for at in np.argsort(-axes.centroids[:, 0]))
        tables["threshold"] = frame([{"threshold": cut, "above": above, "below": below}])
    return tables


def _structure(axes: Axes, moments: Moments, used: Ints) -> Grid:
    """`largest` is SPSS's asterisk: the function that a variable correlates with most."""
    coefficients, within = np.zeros((moments.width, axes.count)), moments.within
    coefficients[used] = axes.coefficients
    products = within.apply(coefficients)
    lengths = np.sqrt(within.diagonal[:, None] * (products * coefficients).sum(axis=0).clip(0))
    correlations = ratio(products, lengths)
    sizes = np.nan_to_num(np.abs(correlations))
    layers = {
        "correlation": correlations,
        "largest": (np.arange(axes.count) == sizes.argmax(axis=1)[:, None]) & (sizes > 0),
        "used": np.broadcast_to(np.isin(np.arange(moments.width), used)[:, None], sizes.shape),
    }
    functions = list(range(1, axes.count + 1))
    return Grid("variable", moments.schema.columns, "function", functions, layers)


def _threshold(rule: Rule, axes: Axes, moments: Moments) -> float | None:
    """A threshold on the axis is the rule only if the rule's direction is that axis."""
    classical = rule.state.shrinkage == 0 and (rule.moments.counts == moments.counts).all()
    return rule.threshold_on(axes) if rule.axes or classical else None


def classification_tables(rule: Rule) -> Tables:
    schema = rule.moments.schema
    if rule.degree == 2 and rule.moments.width > MOST_QUADRATIC_COLUMNS:
        raise DiscrimError("too_many_terms", most=MOST_QUADRATIC_COLUMNS)
    if (functions := rule.polynomial()) is None:
        return {}
    tables: Tables = {}
    if not rule.state.regularized and (errors := rule.theoretical_errors()):
        tables["theoretical_errors"] = frame([vars(errors)])
    terms, values = list(schema.columns), [functions.slopes.T]
    if functions.squares is not None:
        first, second = np.triu_indices(rule.moments.width)
        pairs = zip(schema.of(first), schema.of(second), strict=True)
        terms += [f"{a}²" if a == b else f"{a}×{b}" for a, b in pairs]
        values.append((functions.squares[:, first, second] * np.where(first == second, 1, 2)).T)
    layers = {"coefficient": np.vstack([*values, functions.constants])}
    grid = Grid("variable", [*terms, None], "class", schema.classes, layers)
    return tables | {"classification_functions": grid}
