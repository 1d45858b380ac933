"""The tables of multivariate tests: of the class means, and of the normal model's assumptions.

The tests themselves are in `inference`. This module chooses the rows and moments that each is run
on, and says why when the data cannot support one.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from discrim.analysis.tables.grid import Tables, frame
from discrim.base.messages import DiscrimError, sample_count
from discrim.core.arrays import Floats
from discrim.core.canonical import canonical_axes
from discrim.core.rows import Rows
from discrim.core.sampling import class_sample
from discrim.inference import means
from discrim.inference.assumptions import box_m, mardia
from discrim.rules.linear import LinearRule, nearest_mean
from discrim.steps.step import TrainingData

# More classes are not tested in pairs. So many already have 19,900 pairs.
_MAX_PAIRED_CLASSES = 200
# About the most rows in the sample that Mardia's tests and the plots use. It is a judgement: the
# time that Mardia's skewness takes grows as the square of the rows.
SAMPLED_ROWS = 2000


@dataclass
class SignificanceTests:
    """The tests of one set of training rows.

    Each public method returns its tables, or raises `DiscrimError` with the reason that the data
    cannot support them. The tests are the classical ones, whatever rule was fitted.
    """

    data: TrainingData  # On the rule's columns.
    seed: int  # For the sample that Mardia's tests use.

    @cached_property
    def classical(self) -> LinearRule:
        """The unshrunk linear rule, whose pooled covariance all the tests need."""
        moments = self.data.moments_for_tests
        too_wide = moments.dof <= moments.width
        # Without its constant columns the table may be narrow enough, which `nearest_mean` decides.
        if too_wide and (moments.within.wide or moments.within.diagonal.all()):
            raise DiscrimError(
                "too_few_to_test", samples=sample_count(moments.n), columns=moments.width
            )
        return nearest_mean(moments, 0.0, _rows_for_second_pass(self.data))

    def manova(self) -> Tables:
        """Return `manova`: the Wilks, Pillai, Hotelling-Lawley and Roy tests of equal means."""
        rule = self.classical
        tests = means.manova(self._eigenvalues, rule.metric.rank, rule.moments)
        return {"manova": frame({"test": means.MANOVA_TESTS, **vars(tests)})}

    def wilks(self) -> Tables:
        """Return `wilks`: for each function, the test that it and the later ones add nothing."""
        rule = self.classical
        tests = means.wilks_by_function(self._eigenvalues, rule.metric.rank, rule.moments)
        return {"wilks": frame({"from_function": np.arange(len(tests.df)) + 1, **vars(tests)})}

    def pairwise(self) -> Tables:
        """Return `pairwise`: the squared distance between each two classes, with its F test."""
        if self.data.moments.n_present > _MAX_PAIRED_CLASSES:
            raise DiscrimError("too_large_to_test")
        first, second, tests = means.pairwise(self.classical)
        classes = pl.Series(self.data.moments.schema.classes)
        pairs = {"first": classes.gather(first), "second": classes.gather(second)}
        return {"pairwise": frame({**pairs, **tests.named("d2")})}

    def box_m(self) -> Tables:
        """Return `box_m`, the test of equal covariances, and the `log_determinants` behind it."""
        rank = self.classical.metric.rank
        moments = self._complete_data.moments_for_tests
        if not moments.separate:
            raise DiscrimError("too_large_to_test")
        if moments.counts.min() <= rank:
            smallest_class = moments.schema.classes[int(moments.counts.argmin())]
            raise DiscrimError("class_too_small_to_test", label=smallest_class, columns=rank)
        try:
            test = box_m(moments, _rows_for_second_pass(self._complete_data))
        except DiscrimError as error:
            raise _singular_covariance_error(error) from error
        log_determinants = {
            "class": [*moments.schema.classes, None],  # None stands for the pooled covariance.
            "log_det": [*test.log_dets, test.log_det_pooled],
        }
        statistics = dict(vars(test))
        del statistics["log_dets"], statistics["log_det_pooled"]
        return {"box_m": frame([statistics]), "log_determinants": frame(log_determinants)}

    def normality(self) -> Tables:
        """Return `normality`: Mardia's tests of skewness and kurtosis, on a sample of the rows."""
        _ = self.classical  # This raises the reason if there is no pooled covariance.
        rows = self._complete_data.rows
        sample = rows.with_batch(class_sample(rows, SAMPLED_ROWS, self.seed))
        is_whole = self.data.incomplete is None and sample.count == rows.count
        try:
            tests = mardia(sample, self.data.moments.pooled() if is_whole else None)
        except DiscrimError as error:
            n_features = self.data.moments.width
            raise DiscrimError(
                "too_few_to_test", samples=sample_count(sample.count), columns=n_features
            ) from error
        return {"normality": frame([vars(test) | {"rows": sample.count} for test in tests])}

    @cached_property
    def _eigenvalues(self) -> Floats:
        """The eigenvalues of W⁻¹B."""
        rule = self.classical
        return canonical_axes(rule.moments, rule.metric, rule.moments.counts).eigenvalues

    @cached_property
    def _complete_data(self) -> TrainingData:
        """The rows that had no missing value, on which the assumptions are tested.

        Estimated values would make the classes look alike in spread, and not normal.
        """
        if self.data.incomplete is None:
            return self.data
        rows = self.data.incomplete.where(lambda batch: np.asarray(~np.isnan(batch.X).any(axis=1)))
        class_totals = rows.totals()
        if class_totals.min() <= self.data.moments.width:
            raise DiscrimError("too_few_complete", samples=sample_count(class_totals.sum()))
        return TrainingData(rows, self.data.per_class_covariance, for_report=True)


def _singular_covariance_error(refusal: DiscrimError) -> DiscrimError:
    """Return the reason that Box's M is skipped, given why a quadratic rule would be refused.

    The pooled covariance of the complete rows may be singular although that of all rows is not.
    """
    columns = refusal.message.fields.get("columns")
    if not isinstance(columns, list):  # It is not about a singular covariance, and says why itself.
        return refusal
    if label := refusal.message.fields.get("label"):
        return DiscrimError("class_singular_to_test", label=label, columns=columns)
    return DiscrimError("complete_rows_singular", columns=columns)


def _rows_for_second_pass(data: TrainingData) -> Rows | None:
    """Return the rows from which the moments may be summed again, to full accuracy.

    It is None if the moments were rescaled to effective sizes, which a second pass would undo.
    """
    return data.rows if data.moments_for_tests is data.moments else None


def normality_p_value(tables: Tables) -> float | None:
    """Return one p-value for Mardia's two corrected tests, or None if they were not run.

    It is twice the smaller of the two (Bonferroni).
    """
    table = tables.get("normality")
    if not isinstance(table, pl.DataFrame):
        return None
    corrected = table["p_value"][2:]  # The first two rows are the large-sample forms.
    return float(min(2 * min(corrected), 1.0))


def marked_descriptive(tables: Tables) -> Tables:
    """Return the tables, with a true column `descriptive` in each that has p-values.

    The p-values of columns that were selected for their significance are too small.
    """
    marked = dict(tables)
    for key, table in tables.items():
        if isinstance(table, pl.DataFrame) and "p_value" in table.columns:
            marked[key] = table.with_columns(descriptive=True)
    return marked
