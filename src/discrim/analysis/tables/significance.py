"""The tables of multivariate tests. Each raises the reason if the data cannot support it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from discrim.analysis.tables.grid import Tables, frame
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.canonical import canonical_axes
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.core.sampling import class_sample
from discrim.inference import means
from discrim.inference.assumptions import box_m, mardia
from discrim.rules.linear import LinearRule, nearest_mean
from discrim.steps.step import TrainingData

MOST_PAIRED_CLASSES = 200
SAMPLED_ROWS = 2000


@dataclass
class SignificanceTests:
    data: TrainingData  # On the rule's columns.
    seed: int

    @cached_property
    def _complete(self) -> TrainingData:
        """Estimated values would make the classes look alike in spread, and not normal."""
        if (incomplete := self.data.incomplete) is None:
            return self.data
        rows = incomplete.where(lambda batch: np.asarray(~np.isnan(batch.X).any(axis=1)))
        if (sizes := rows.totals()).min() <= self.data.moments.width:
            raise DiscrimError("too_few_complete", rows=f"{sizes.sum():g}")
        return TrainingData(rows, self.data.per_class_covariance, for_report=True)

    @staticmethod
    def _rows(data: TrainingData) -> Rows | None:
        """For a second pass, unless that would undo the effective sizes."""
        return data.rows if data.moments_for_tests is data.moments else None

    @cached_property
    def classical(self) -> LinearRule:
        moments = self.data.moments_for_tests
        if moments.dof <= moments.width and (moments.within.wide or moments.within.diagonal.all()):
            raise DiscrimError("too_few_to_test", rows=f"{moments.n:g}", columns=moments.width)
        return nearest_mean(moments, 0.0, self._rows(self.data))

    @cached_property
    def _spectrum(self) -> tuple[Floats, int, Moments]:
        rule = self.classical
        return (
            canonical_axes(rule.moments, rule.metric, rule.moments.counts).eigenvalues,
            rule.metric.rank,
            rule.moments,
        )

    def manova(self) -> Tables:
        return {
            "manova": frame({"test": means.MANOVA_TESTS, **vars(means.manova(*self._spectrum))})
        }

    def wilks(self) -> Tables:
        tests = means.wilks_by_function(*self._spectrum)
        return {"wilks": frame({"from_function": np.arange(len(tests.df)) + 1, **vars(tests)})}

    def box_m(self) -> Tables:
        rank, moments = self.classical.metric.rank, self._complete.moments_for_tests
        if not moments.separate:
            raise DiscrimError("too_large_to_test")
        if moments.counts.min() <= rank:
            label = moments.schema.classes[int(moments.counts.argmin())]
            raise DiscrimError("class_too_small_to_test", label=label, columns=rank)
        try:
            test = dict(vars(box_m(moments, self._rows(self._complete))))
        except DiscrimError as error:
            raise DiscrimError("class_singular_to_test", **error.message.fields) from error
        log_dets = {
            "class": [*moments.schema.classes, None],
            "log_det": [*test.pop("log_dets"), test.pop("log_det_pooled")],
        }
        return {"box_m": frame([test]), "log_determinants": frame(log_dets)}

    def normality(self) -> Tables:
        _, rows = self.classical, self._complete.rows
        sample = rows.with_batch(class_sample(rows, SAMPLED_ROWS, self.seed))
        try:
            tests = mardia(sample)
        except DiscrimError as error:
            raise DiscrimError(
                "too_few_to_test", rows=sample.count, columns=self.data.moments.width
            ) from error
        return {"normality": frame([vars(test) | {"rows": sample.count} for test in tests])}

    def pairwise(self) -> Tables:
        if self.data.moments.n_present > MOST_PAIRED_CLASSES:
            raise DiscrimError("too_large_to_test")
        first, second, tests = means.pairwise(self.classical)
        classes = pl.Series(self.data.moments.schema.classes)
        return {
            "pairwise": frame(
                {
                    "first": classes.gather(first),
                    "second": classes.gather(second),
                    **tests.named("d2"),
                }
            )
        }


def normality_p_value(tables: Tables) -> float | None:
    """The two corrected tests together: the smaller p is doubled (Bonferroni)."""
    if not isinstance(table := tables.get("normality"), pl.DataFrame):
        return None
    return float(min(2 * min(table["p_value"][2:]), 1.0))


def marked_descriptive(tables: Tables) -> Tables:
    """P-values of columns that were chosen for their significance are too small."""
    return {
        key: table.with_columns(descriptive=True)
        if isinstance(table, pl.DataFrame) and "p_value" in table.columns
        else table
        for key, table in tables.items()
    }
