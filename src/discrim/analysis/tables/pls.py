"""The tables behind the charts of PLS-DA and OPLS-DA: scores, loadings and permutations."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from discrim.analysis.tables.grid import Grid, Tables, frame
from discrim.core.arrays import Floats, Ints
from discrim.core.rows import Batch
from discrim.methods.pls.components import Components
from discrim.methods.pls.method import PLSMethod, PLSState
from discrim.model.model import Model
from discrim.validation.pls_shuffles import ShuffledFit

_COVERAGE = 0.95  # Of Hotelling's ellipse, as is usual.
_TIED_FIGURES = 1e-12  # R²Y or Q² that differ by no more than this differ by rounding alone.


def pls_tables(
    model: Model,
    sample: Batch,
    locate: Callable[[Ints], pl.DataFrame] | None,
    shuffles: Sequence[ShuffledFit],
) -> Tables:
    """Return the tables of a model that has PLS components, and none for any other.

    `sample` has training rows on the rule's columns, and `locate` says where they lie in the files.
    """
    method = model.recipe.method
    if not isinstance(method, PLSMethod):
        return {}
    state = method.fitted_state(model.rule)
    if state is None:
        return {}
    components = Components(model.rule.moments, method.scaling, state.directions)
    layers = {
        "loading": components.loadings,
        "covariance": components.covariances,
        "correlation": components.correlations,
    }
    numbers = range(1, components.count + 1)
    variables = model.rule.moments.schema.columns
    scores = _scores(components, sample)
    if locate is not None:
        scores = pl.concat([locate(sample.positions), scores], how="horizontal")
    return {
        "pls_scores": scores,
        "pls_ellipse": _ellipse(components),
        "pls_loadings": Grid("variable", variables, "component", numbers, layers),
        **_permutation_tables(state, shuffles),
    }


def _scores(components: Components, sample: Batch) -> pl.DataFrame:
    """Return each row's class, its scores, and its Hotelling's T² on the first two of them."""
    moments = components.moments
    scores = (sample.X - moments.centre) @ components.directions
    columns = {f"score_{number}": column for number, column in enumerate(scores.T, start=1)}
    t2 = (np.square(scores) / components.variances)[:, :2].sum(axis=1)
    labels = pl.Series(moments.schema.classes).gather(sample.codes)
    return frame({"actual": labels, **columns, "t2": t2})


def _ellipse(components: Components) -> pl.DataFrame:
    """Return the limit of T² on the first two components, and the semi-axes that it gives them.

    For a components and n rows it is a(n² − 1)/(n(n − a)) times the quantile of F(a, n − a),
    and times (n − 1)/n, as in ropls.
    """
    from scipy.special import fdtri

    variances = components.variances[:2]
    count = len(variances)
    n = components.moments.n
    dof = max(n - count, 1)
    limit = float(count * (n**2 - 1) / (n * dof) * fdtri(count, dof, _COVERAGE) * (n - 1) / n)
    return frame(
        {
            "component": np.arange(1, count + 1),
            "semi_axis": np.sqrt(limit * variances),
            "t2_limit": np.full(count, limit),
        }
    )


def _permutation_tables(state: PLSState, shuffles: Sequence[ShuffledFit]) -> Tables:
    """Return the points of the permutation plot, with the real fit first, and their summary."""
    if not shuffles:
        return {}
    real = ShuffledFit(1.0, float(state.r2y[-1]), float(np.asarray(state.q2)[-1]))
    points = pl.DataFrame([real, *shuffles], schema=ShuffledFit._fields, orient="row")
    correlations = points["correlation"].to_numpy()[1:]
    summary = []
    for measure in ("r2y", "q2"):
        observed = getattr(real, measure)
        shuffled = points[measure].to_numpy()[1:]
        as_good = np.count_nonzero(shuffled >= observed - _TIED_FIGURES)
        summary.append(
            {
                "measure": measure,
                "observed": observed,
                "intercept": _intercept(observed, correlations, shuffled),
                "p_value": (1 + as_good) / (1 + len(shuffled)),
            }
        )
    return {
        "permutations": points.with_row_index("permutation"),
        "permutation_test": frame(summary),
    }


def _intercept(observed: float, correlations: Floats, shuffled: Floats) -> float:
    """Return where the line from the real fit through the shuffles' mean has correlation 0."""
    run = 1 - correlations.mean()
    if run < _TIED_FIGURES:  # Every shuffle left the classes as they were.
        return np.nan
    return float(observed - (observed - shuffled.mean()) / run)
