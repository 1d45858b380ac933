"""The tables of the canonical discriminant functions, and of the classification functions."""

from __future__ import annotations

import numpy as np
import polars as pl

from discrim.analysis.tables.grid import Grid, Tables, frame
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Ints
from discrim.core.canonical import Axes, canonical_axes
from discrim.core.moments import Moments
from discrim.core.rows import Rows, Schema
from discrim.model.model import Model
from discrim.rules.rule import Polynomial, Rule
from discrim.tuning.shrinkage import tuned_pooled_metric
from discrim.validation.arithmetic import ratio

# A quadratic function of more columns is not listed. With so many, it has nearly 500 terms.
MAX_QUADRATIC_COLUMNS = 30
# The shrinkage for the axes of a wide table, when the rule has none and there are no rows to choose
# it from. Halfway is a judgement. It affects the reported scores, and never the classes.
_SHRINKAGE_WITHOUT_ROWS = 0.5


def reported_axes(model: Model, moments: Moments, rows: Rows | None) -> Axes | None:
    """Return the axes on which a report gives and plots scores, or None if there can be none.

    They are the rule's own if it classifies on axes, or those that the model was saved with.
    Otherwise they are the canonical axes of `moments`, with the classes weighted by size. The
    training `rows`, if given, serve to refine the moments and to choose any shrinkage.
    """
    existing_axes = model.rule.axes or model.axes
    if existing_axes is not None:
        return existing_axes
    if not moments.width:
        return None
    if model.rule.outliers:  # Outliers would turn the axes away from the rule's.
        moments = model.rule.moments
        rows = None
    shrinkage = _shrinkage_for_axes(model.rule, moments, rows)
    try:
        moments, metric, _, _ = tuned_pooled_metric(
            moments.pooled(), rows, shrinkage, moments.counts
        )
    except DiscrimError:
        return None
    return canonical_axes(moments, metric, moments.counts).keep(model.recipe.method.components)


def _shrinkage_for_axes(rule: Rule, moments: Moments, rows: Rows | None) -> float | str:
    """Return no shrinkage, unless the columns are too many for the pooled covariance to invert."""
    if moments.dof > moments.width and not moments.within.wide:
        return 0.0
    if rule.state.shrinkage:
        return rule.state.shrinkage
    return _SHRINKAGE_WITHOUT_ROWS if rows is None else "auto"


def function_numbers(axes: Axes) -> list[int]:
    """Return the labels of the canonical functions that are kept: 1, 2, and so on."""
    return list(range(1, axes.count + 1))


def canonical_tables(
    rule: Rule, axes: Axes, moments: Moments, candidates: tuple[Moments, Ints] | None = None
) -> Tables:
    """Return the tables that describe the canonical functions.

    They are `eigenvalues` and `centroids`; `canonical_coefficients` and `structure`, if the axes
    are linear in the columns; and `threshold`, if the rule is a cut on a single axis.

    After stepwise selection, `candidates` has the moments of all the columns that it chose from,
    and the indices of the chosen ones. `structure` then includes the columns that were left out.
    """
    if rule.outliers:
        moments = rule.moments
    classes = moments.schema.classes
    centroids = {"centroid": axes.centroids}
    tables: Tables = {
        "eigenvalues": _eigenvalues(axes),
        "centroids": Grid("class", classes, "function", function_numbers(axes), centroids),
    }
    if rule.has_feature_space:
        return tables

    tables["canonical_coefficients"] = _coefficients(axes, moments)
    candidate_moments, chosen = candidates or (moments, np.arange(moments.width))
    tables["structure"] = _structure(axes, candidate_moments, chosen)
    threshold = _threshold(rule, axes, moments)
    if threshold is not None:
        above, below = (classes[label] for label in np.argsort(-axes.centroids[:, 0]))
        tables["threshold"] = frame([{"threshold": threshold, "above": above, "below": below}])
    return tables


def _eigenvalues(axes: Axes) -> pl.DataFrame:
    """Return a row for every canonical function, whether or not it is kept."""
    eigenvalues = axes.eigenvalues
    return frame(
        {
            "function": np.arange(len(eigenvalues)) + 1,
            "eigenvalue": eigenvalues,
            "share": axes.shares,
            "cumulative": axes.shares.cumsum(),
            "canonical_correlation": np.sqrt(eigenvalues / (1 + eigenvalues)),
        }
    )


def _coefficients(axes: Axes, moments: Moments) -> Grid:
    """Return the raw and standardized coefficients, with the constants in a last row."""
    standardized = axes.coefficients * moments.deviations[:, None]
    layers = {
        "raw": np.vstack([axes.coefficients, axes.constants]),
        "standardized": np.vstack([standardized, np.full(axes.count, np.nan)]),
    }
    terms = [*moments.schema.columns, None]
    return Grid("variable", terms, "function", function_numbers(axes), layers)


def _structure(axes: Axes, moments: Moments, used: Ints) -> Grid:
    """Return the pooled within-class correlation of each variable with each function.

    The axes are on the `used` columns of `moments`. The layer `largest` is SPSS's asterisk, which
    marks the function that a variable correlates with most.
    """
    coefficients = np.zeros((moments.width, axes.count))
    coefficients[used] = axes.coefficients
    cross_products = moments.within.apply(coefficients)
    function_squares = (cross_products * coefficients).sum(axis=0).clip(0)
    norms = np.sqrt(moments.within.diagonal[:, None] * function_squares)
    correlations = ratio(cross_products, norms)

    strengths = np.nan_to_num(np.abs(correlations))
    is_strongest = np.arange(axes.count) == strengths.argmax(axis=1)[:, None]
    is_used = np.isin(np.arange(moments.width), used)
    layers = {
        "correlation": correlations,
        "largest": is_strongest & (strengths > 0),
        "used": np.broadcast_to(is_used[:, None], strengths.shape),
    }
    return Grid("variable", moments.schema.columns, "function", function_numbers(axes), layers)


def _threshold(rule: Rule, axes: Axes, moments: Moments) -> float | None:
    """Return the score at which a two-class rule changes its answer, if it runs along the axis.

    It does if the axes are its own, or if it is unshrunk and was fitted to these very rows.
    """
    classical = rule.state.shrinkage == 0 and (rule.moments.counts == moments.counts).all()
    return rule.threshold_on(axes) if rule.axes or classical else None


def classification_tables(rule: Rule) -> Tables:
    """Return `classification_functions`, if the rule's scores are polynomials in the columns.

    `theoretical_errors` comes with it for an unregularized rule that has them. `DiscrimError` is
    raised if the terms are too many to list.
    """
    if rule.degree == 2 and rule.moments.width > MAX_QUADRATIC_COLUMNS:
        raise DiscrimError("too_many_terms", most=MAX_QUADRATIC_COLUMNS)
    polynomial = rule.polynomial()
    if polynomial is None:
        return {}
    tables: Tables = {}
    errors = None if rule.state.regularized else rule.theoretical_errors()
    if errors is not None:
        tables["theoretical_errors"] = frame([vars(errors)])
    tables["classification_functions"] = polynomial_terms(polynomial, rule.moments.schema)
    return tables


def polynomial_terms(polynomial: Polynomial, schema: Schema) -> Grid:
    """Return each class's coefficients of the columns and of any products, then its constant."""
    terms = list(schema.columns)
    blocks = [polynomial.slopes.T]
    if polynomial.squares is not None:
        first, second = np.triu_indices(len(schema.columns))
        pairs = zip(schema.of(first), schema.of(second), strict=True)
        terms += [f"{a}²" if a == b else f"{a}×{b}" for a, b in pairs]
        # In x'Ax, the product of two different columns occurs twice.
        occurrences = np.where(first == second, 1, 2)
        blocks.append((polynomial.squares[:, first, second] * occurrences).T)
    layers = {"coefficient": np.vstack([*blocks, polynomial.constants])}
    return Grid("variable", [*terms, None], "class", schema.classes, layers)
