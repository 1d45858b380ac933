"""The tables that follow from the moments: description, tests and coefficients."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from discrim.analysis.results import Grid, frame
from discrim.core.arrays import Floats
from discrim.core.canonical import Axes, canonical_axes
from discrim.core.fisher import two_class_cut
from discrim.core.gaussian import Linear
from discrim.core.kernel_fisher import KernelFisherRule
from discrim.core.linear import LinearRule
from discrim.core.moments import Moments
from discrim.core.quadratic import QuadraticRule
from discrim.core.rank import flat_columns
from discrim.core.rows import Rows
from discrim.core.rule import Rule
from discrim.core.theory import theoretical_errors
from discrim.estimators.model import Model
from discrim.evaluation.intervals import ratio
from discrim.inference import means
from discrim.inference.assumptions import box_m, mardia
from discrim.messages import DiscrimError, Message

MOST_MATRIX_COLUMNS = 200
MOST_PAIRED_CLASSES = 200
MOST_QUADRATIC_COLUMNS = 30
Tables = dict[str, pl.DataFrame | Grid]


def group_statistics(moments: Moments, rule: Rule) -> Tables:
    schema, shape = moments.schema, moments.means.T.shape
    deviations = np.full(shape, np.nan)
    if moments.separate:
        deviations = np.sqrt(
            ratio(np.array([each.diagonal for each in moments.scatters]).T, moments.counts - 1)
        )
    priors = np.full(len(moments.counts), np.nan) if rule.priors is None else rule.priors
    layers = {
        "count": np.broadcast_to(moments.counts, shape),
        "prior": np.broadcast_to(priors, shape),
    }
    tables: Tables = {
        "group_statistics": Grid(
            "variable",
            schema.columns,
            "class",
            schema.classes,
            layers | {"mean": moments.means.T, "sd": deviations},
        )
    }
    if moments.dof > 0:
        if moments.width <= MOST_MATRIX_COLUMNS and not moments.within.wide:
            flat = flat_columns(moments, moments.within, moments.n)
            correlation = np.where(flat | flat[:, None], np.nan, moments.within.correlation())
            pooled = {
                "covariance": moments.within.dense() / moments.dof,
                "correlation": correlation,
            }
            tables["pooled"] = Grid("variable", schema.columns, "other", schema.columns, pooled)
        tables["univariate"] = frame(
            {"variable": schema.columns, **_named(means.univariate(moments), "wilks")}
        )
    return tables


def _named(tests: means.FTests, statistic: str) -> dict[str, object]:
    return {
        statistic if name == "statistic" else name: values for name, values in vars(tests).items()
    }


def projection_of(
    model: Model, rows: Rows | None = None, moments: Moments | None = None
) -> tuple[Rule, Axes] | None:
    """The rule's own axes if it classifies on some; otherwise the size-weighted canonical axes."""
    rule = model.rule
    if isinstance(rule, KernelFisherRule):
        return rule, rule.projection
    if rule.axes is not None:
        return rule, rule.axes
    moments = (moments or rule.moments).pooled()
    if not moments.width:
        return None
    wide = moments.dof <= moments.width or moments.within.wide
    shrinkage = (rule.state.get("shrinkage") or ("auto" if rows else 0.5)) if wide else 0.0
    try:
        linear = Linear(shrinkage=shrinkage).build(moments, rows)
    except DiscrimError:
        return None
    axes = canonical_axes(linear.moments, linear.metric, moments.counts)
    return linear, axes.keep(model.options.get("components"))


@dataclass
class Statistician:
    """Makes each table that the data can support, and keeps the reason for each that it cannot."""

    moments: Moments  # On the model's columns.
    rows: Rows
    sample: Rows
    rule: Rule
    projection: tuple[Rule, Axes] | None
    tables: Tables = field(default_factory=dict)
    skipped: dict[str, Message] = field(default_factory=dict)

    def run(self) -> Statistician:
        makers: dict[str, Callable[[], Tables]] = {
            "manova": self._manova,
            "box_m": self._box_m,
            "normality": self._normality,
            "pairwise": self._pairwise,
            "eigenvalues": self._canonical,
            "wilks": self._wilks,
            "classification_functions": self._functions,
        }
        for key, make in makers.items() if self.moments.width else ():
            try:
                self.tables |= make()
            except DiscrimError as error:
                self.skipped[key] = error.message
        return self

    def mark_descriptive(self) -> None:
        """P-values of columns that were chosen for their significance are too small."""
        for key, table in self.tables.items():
            if isinstance(table, pl.DataFrame) and "p_value" in table.columns:
                self.tables[key] = table.with_columns(descriptive=True)

    @cached_property
    def _classical(self) -> LinearRule:
        moments = self.moments
        if moments.dof <= moments.width and (moments.within.wide or moments.within.diagonal.all()):
            raise DiscrimError("too_few_to_test", rows=f"{moments.n:g}", columns=moments.width)
        return Linear(shrinkage=0.0).build(moments.pooled(), self.rows)

    @cached_property
    def _spectrum(self) -> tuple[Floats, int, Moments]:
        rule = self._classical
        return (
            canonical_axes(rule.moments, rule.metric, rule.moments.counts).eigenvalues,
            rule.metric.rank,
            rule.moments,
        )

    def _manova(self) -> Tables:
        return {
            "manova": frame({"test": means.MANOVA_TESTS, **vars(means.manova(*self._spectrum))})
        }

    def _wilks(self) -> Tables:
        if isinstance(self.rule, KernelFisherRule):
            return {}
        tests = means.wilks_by_function(*self._spectrum)
        return {"wilks": frame({"from_function": np.arange(len(tests.df)) + 1, **vars(tests)})}

    def _box_m(self) -> Tables:
        rank, moments = self._classical.metric.rank, self.moments
        if not moments.separate:
            raise DiscrimError("too_large_to_test")
        if moments.counts.min() <= rank:
            label = moments.schema.classes[int(moments.counts.argmin())]
            raise DiscrimError("class_too_small_to_test", label=label, columns=rank)
        try:
            test = dict(vars(box_m(moments, self.rows)))
        except DiscrimError as error:
            raise DiscrimError("class_singular_to_test", **error.message.fields) from error
        log_dets = {
            "class": [*moments.schema.classes, None],
            "log_det": [*test.pop("log_dets"), test.pop("log_det_pooled")],
        }
        return {"box_m": frame([test]), "log_determinants": frame(log_dets)}

    def _normality(self) -> Tables:
        _ = self._classical
        try:
            tests = mardia(self.sample)
        except DiscrimError as error:
            raise DiscrimError(
                "too_few_to_test", rows=self.sample.count, columns=self.moments.width
            ) from error
        return {"normality": frame([vars(test) | {"rows": self.sample.count} for test in tests])}

    def _pairwise(self) -> Tables:
        if self.moments.k > MOST_PAIRED_CLASSES:
            raise DiscrimError("too_large_to_test")
        first, second, tests = means.pairwise(self._classical)
        classes = pl.Series(self.moments.schema.classes)
        return {
            "pairwise": frame(
                {
                    "first": classes.gather(first),
                    "second": classes.gather(second),
                    **_named(tests, "d2"),
                }
            )
        }

    def _canonical(self) -> Tables:
        if self.projection is None:
            _ = self._classical  # Raises the reason.
            return {}
        axes, schema = self.projection[1], self.moments.schema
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
        if isinstance(self.rule, KernelFisherRule):
            return tables
        within, coefficients = self.moments.within, axes.coefficients
        products = within.apply(coefficients)
        lengths = np.sqrt(within.diagonal[:, None] * (products * coefficients).sum(axis=0).clip(0))
        layers = {
            "raw": np.vstack([coefficients, axes.constants]),
            "standardized": np.vstack(
                [coefficients * self.moments.deviations[:, None], np.full(axes.count, np.nan)]
            ),
        }
        tables["canonical_coefficients"] = Grid(
            "variable", [*schema.columns, None], "function", functions, layers
        )
        tables["structure"] = Grid(
            "variable",
            schema.columns,
            "function",
            functions,
            {"correlation": ratio(products, lengths)},
        )
        if (cut := self._cut(axes)) is not None:
            above, below = (schema.classes[at] for at in np.argsort(-axes.centroids[:, 0]))
            tables["threshold"] = frame([{"threshold": cut, "above": above, "below": below}])
        return tables

    def _cut(self, axes: Axes) -> float | None:
        """A threshold on the axis is the rule only if the rule's direction is that axis."""
        rule = self.rule
        same_moments = (
            rule.moments.n == self.moments.n and (rule.moments.counts == self.moments.counts).all()
        )
        classical = rule.state.get("shrinkage") == 0 and same_moments
        return two_class_cut(rule, axes) if rule.axes is not None or classical else None

    def _functions(self) -> Tables:
        rule, schema = self.rule, self.moments.schema
        tables: Tables = {}
        if isinstance(rule, LinearRule) and rule.axes is None:
            slopes, constants = rule.functions()
            terms, values = list(schema.columns), np.vstack([slopes.T, constants])
            if rule.probabilistic and rule.n_classes == 2 and not rule.state["shrinkage"]:
                tables["theoretical_errors"] = frame([vars(theoretical_errors(rule))])
        elif isinstance(rule, QuadraticRule) and rule.axes is None:
            if self.moments.width > MOST_QUADRATIC_COLUMNS:
                raise DiscrimError("too_many_terms", most=MOST_QUADRATIC_COLUMNS)
            squares, slopes, constants = rule.functions()
            first, second = np.triu_indices(self.moments.width)
            products = [
                f"{a}²" if a == b else f"{a}×{b}"
                for a, b in zip(schema.of(first), schema.of(second), strict=True)
            ]
            terms = [*schema.columns, *products]
            values = np.vstack(
                [
                    slopes.T,
                    (squares[:, first, second] * np.where(first == second, 1, 2)).T,
                    constants,
                ]
            )
        else:
            return tables
        return tables | {
            "classification_functions": Grid(
                "variable", [*terms, None], "class", schema.classes, {"coefficient": values}
            )
        }
