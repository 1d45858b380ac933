"""The tables of a principal component analysis, and the rule in the variables before it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from discrim.analysis.fitting import Fit
from discrim.analysis.tables.descriptive import MAX_MATRIX_COLUMNS
from discrim.analysis.tables.functions import (
    MAX_QUADRATIC_COLUMNS,
    function_numbers,
    polynomial_terms,
)
from discrim.analysis.tables.grid import Grid, Tables, frame, make_tables
from discrim.analysis.tables.significance import SAMPLED_ROWS
from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats
from discrim.core.canonical import Axes
from discrim.core.rows import Batch
from discrim.core.sampling import class_sample
from discrim.inference.sphericity import adequacy
from discrim.rules.rule import Polynomial, Rule
from discrim.steps.pca import Projection, correlation_spectrum, variance_records
from discrim.steps.step import TrainingData

# Functions of more variables are not written out as equations. It is a judgement of what a reader
# can use.
MOST_EQUATION_VARIABLES = 100


@dataclass(frozen=True)
class _Components:
    """A fit's principal components, and the training rows that they were made from."""

    projection: Projection
    source: TrainingData

    @staticmethod
    def of(fit: Fit) -> _Components | None:
        """Return the fit's components, or None if it has no such step."""
        for step, stage in zip(fit.model.steps, fit.stages, strict=False):
            if isinstance(step, Projection):
                return _Components(step, stage)
        return None

    def directions_for(self, rule: Rule) -> Floats:
        """Return what takes centred rows to the rule's columns, shape (n_features, n_used).

        A stepwise search may have kept only some of the components.
        """
        names = list(self.projection.output_schema(self.source.moments.schema).columns)
        used = [names.index(name) for name in rule.moments.schema.columns]
        return self.projection.directions[:, used]


def component_tables(fit: Fit, axes: Axes | None) -> tuple[Tables, dict[str, Message]]:
    """Return the tables of any principal components, and the reason for each that is skipped.

    With them comes the rule in the variables themselves: `original_functions`, and for the
    canonical `axes`, `original_canonical`. PLS gives its rule in those already.
    """
    rule = fit.model.rule
    components = _Components.of(fit)
    if components is None:
        polynomial = rule.polynomial() if rule.axes else None
        if polynomial is None:
            return {}, {}
        return {"original_functions": polynomial_terms(polynomial, rule.moments.schema)}, {}

    values, vectors = correlation_spectrum(components.source.moments)
    return make_tables(
        {
            "pca_correlation": lambda: _correlations(components, values, vectors),
            "pca_adequacy": lambda: _adequacy(components, values, vectors),
            "pca_loadings": lambda: _descriptions(components, values),
            "original_canonical": lambda: _original_canonical(components, rule, axes),
            "original_functions": lambda: _original_functions(components, rule),
        }
    )


def sample_before_components(fit: Fit, seed: int) -> Batch | None:
    """Return training rows as they were before PCA, on which printed equations can be checked.

    Return None without PCA, or if the variables are too many for equations.
    """
    components = _Components.of(fit)
    if components is None or components.source.moments.width > MOST_EQUATION_VARIABLES:
        return None
    return class_sample(components.source.rows, SAMPLED_ROWS, seed)


def _correlations(components: _Components, values: Floats, vectors: Floats) -> Tables:
    """Return `pca_correlation`, over all the training rows, unless the table is wide."""
    columns = components.source.moments.schema.columns
    if len(columns) > MAX_MATRIX_COLUMNS:
        return {}
    constant = components.projection.scale == 0
    correlations = np.where(constant | constant[:, None], np.nan, (vectors * values) @ vectors.T)
    layers = {"correlation": correlations.clip(-1, 1)}
    return {"pca_correlation": Grid("variable", columns, "other", columns, layers)}


def _adequacy(components: _Components, values: Floats, vectors: Floats) -> Tables:
    """Return `pca_adequacy`, of the variables that vary. It needs their correlations' inverse."""
    varying = components.projection.scale > 0
    if varying.sum() < 2:
        return {}
    if len(values) < varying.sum():
        raise DiscrimError("singular_correlations")
    result = adequacy(values, vectors[varying], components.source.moments_for_tests.n)
    return {"pca_adequacy": frame([vars(result)])}


def _descriptions(components: _Components, all_values: Floats) -> Tables:
    """Return `pca_eigenvalues`, of every component, and `pca_loadings`, of those that are kept."""
    projection = components.projection
    schema = components.source.moments.schema
    records = variance_records(all_values, int(np.count_nonzero(projection.scale)))
    for record in records:
        record["kept"] = record["component"] <= len(projection.values)

    deviations = np.sqrt(projection.values)
    layers = {
        "loading": projection.vectors * deviations,
        "eigenvector": projection.vectors,
        "score_coefficient": projection.vectors / deviations,  # SPSS's: scores of unit variance.
    }
    numbers = list(range(1, len(deviations) + 1))
    return {
        "pca_eigenvalues": frame(records),
        "pca_loadings": Grid("variable", schema.columns, "component", numbers, layers),
    }


def _original_canonical(components: _Components, rule: Rule, axes: Axes | None) -> Tables:
    """Return `original_canonical`: the canonical functions' coefficients, and then constants."""
    if axes is None or rule.has_feature_space or not rule.moments.width:
        return {}
    slopes = components.directions_for(rule) @ axes.coefficients
    constants = axes.constants - components.projection.centre @ slopes
    terms = [*components.source.moments.schema.columns, None]
    layers = {"raw": np.vstack([slopes, constants])}
    grid = Grid("variable", terms, "function", function_numbers(axes), layers)
    return {"original_canonical": grid}


def _original_functions(components: _Components, rule: Rule) -> Tables:
    """Return `original_functions`, if the rule's scores are polynomials in the components."""
    if rule.has_feature_space or not rule.moments.width:
        return {}
    # The nearest centroid on a rule's axes is also the greatest of a function for each class.
    by_class = replace(rule, axes=None)
    schema = components.source.moments.schema
    if by_class.degree == 2 and len(schema.columns) > MAX_QUADRATIC_COLUMNS:
        raise DiscrimError("too_many_terms", most=MAX_QUADRATIC_COLUMNS)
    polynomial = by_class.polynomial()
    if polynomial is None:
        return {}
    directions = components.directions_for(rule)
    original = _substituted(polynomial, directions, components.projection.centre)
    return {"original_functions": polynomial_terms(original, schema)}


def _substituted(polynomial: Polynomial, directions: Floats, centre: Floats) -> Polynomial:
    """Return a polynomial in z = (x − centre) @ directions as one in x."""
    slopes = polynomial.slopes @ directions.T
    constants = polynomial.constants - slopes @ centre
    if polynomial.squares is None:
        return Polynomial(None, slopes, constants)
    squares = directions @ polynomial.squares @ directions.T
    at_centre = squares @ centre
    return Polynomial(squares, slopes - 2 * at_centre, constants + at_centre @ centre)
