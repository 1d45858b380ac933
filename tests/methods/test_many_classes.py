"""The paths that are taken for many classes or many levels, each against a slow, obvious twin."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import logsumexp, softmax
from support import close

import discrim
from discrim.core.kernels.moments import moments_of, to_full_accuracy
from discrim.core.kernels.summing import class_sums
from discrim.core.whitening import DenseMetric, LowRankMetric, shrunk_metric
from discrim.estimators.inputs.rows import as_rows
from discrim.methods.mixture import subclasses
from discrim.methods.mixture.method import Mixture
from discrim.rules.covariance import class_spectra, floored_covariance
from discrim.rules.incomplete import Marginal
from discrim.rules.linear import no_bias
from discrim.tuning import inner_cv, paths
from discrim.tuning.inner_cv import InnerCV


def classes(n_rows, n_columns, n_classes, separation=1.0):
    """Correlated normal classes of unequal sizes, each with a row at least."""
    rng = np.random.default_rng(0)
    y = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=n_rows - n_classes)])
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    return X + separation * rng.normal(size=(n_classes, n_columns))[y], y


def folds_of(X, y):
    return InnerCV.of(as_rows(X, y)[0], np.bincount(y) / len(y))


@pytest.mark.parametrize("separation", [1, 1e5], ids=["near", "remote"])
@pytest.mark.parametrize(
    ("n_columns", "amount", "kind"),
    [(6, 0.01, DenseMetric), (70, 0.2, LowRankMetric), (6, 1.0, LowRankMetric)],
    ids=["dense", "factors", "diagonal"],
)
def test_rows_with_gaps_are_measured_and_filled_on_the_columns_that_they_have(
    n_columns, amount, kind, separation
):
    X, y = classes(48, n_columns, 12, separation)
    moments = moments_of(as_rows(X, y)[0], False)
    metric = shrunk_metric(moments.within, moments.dof, amount, np.arange(n_columns))
    assert isinstance(metric, kind)
    covariance = moments.within.dense() / moments.dof
    covariance = (1 - amount) * covariance + amount * np.diag(covariance.diagonal())
    missing = np.random.default_rng(1).random(X.shape) < 0.3
    missing[1:4] = missing[4]  # Some rows share their gaps.
    missing[5] = True
    missing[6] = False
    rows = np.where(missing, np.nan, X)

    rule = Marginal(moments=moments, metrics=[metric], bias=no_bias(moments))
    for row, distances, filled in zip(rows, rule.distances(rows), rule.filled(rows), strict=True):
        has = ~np.isnan(row)
        residuals = row[has] - moments.means[:, has]
        solved = np.linalg.solve(covariance[np.ix_(has, has)], residuals.T).T
        expected = (solved * residuals).sum(axis=1)
        np.testing.assert_allclose(distances, expected, rtol=1e-8, atol=1e-9)
        by_class = moments.means + solved @ covariance[has]
        np.testing.assert_allclose(filled, softmax(-expected / 2) @ by_class, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("separation", [0, 0.5, 2, 10])
@pytest.mark.parametrize("n_classes", [2, 40])
def test_the_search_for_a_temperature_finds_the_best_of_them_all(n_classes, separation):
    cv = folds_of(*classes(400, 4, n_classes, separation))
    densities = paths.leave_one_out_densities(cv, (0.0, 0.5, 1.0))
    is_member = np.arange(n_classes)[:, None] == cv.batch.codes
    for found, of_setting in zip(cv.score([{}] * 3, densities), densities, strict=True):
        scores = of_setting + np.log(cv.class_loss_weights)[:, None]
        second, first = np.sort(scores, axis=0)[-2:]
        scores = scores / np.median(first - second)
        losses = [
            np.square(softmax(lead * scores, axis=0) - is_member).sum(axis=0) @ cv.shares
            for lead in inner_cv._MEDIAN_LEADS
        ]
        assert found.loss == pytest.approx(min(losses), abs=1e-5)


@pytest.mark.parametrize(
    ("losses", "tried"),
    [
        ([0.9, 0.7, 0.5, 0.3, 0.1, 0.3, 0.5], [1, 2, 3, 4, 5]),
        ([0.1, 0.3, 0.5, 0.7, 0.9], [0, 1, 2]),
        ([0.5, 0.5, 0.5, 0.5, 0.5, 0.1], [0, 1, 2, 3, 4, 5]),
    ],
    ids=["onward", "back", "over a plateau"],
)
def test_a_search_stops_only_where_the_loss_has_clearly_risen(losses, tried):
    cv = folds_of(*classes(100, 2, 2))

    def score_of(position):
        loss = losses[position]
        return inner_cv.CandidateScore({"at": position}, np.full(100, loss), loss, 0.0, np.empty(0))

    assert [score.options["at"] for score in cv.search(len(losses), score_of, 2)] == tried


def test_wide_rows_give_the_same_densities_as_their_covariance():
    root, _ = classes(20, 30, 2)
    means = root[:4] + 1
    amounts = (1.0, 0.3, 1e-3)
    found = paths._shrunk_densities_by_rows(root, means, root + 2, amounts)
    expected = paths.shrunk_densities(root.T @ root, means, root + 2, amounts)
    np.testing.assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize("pooling", [0.0, 0.4, 1.0])
def test_stacked_class_spectra_are_those_of_each_class(pooling):
    X, y = classes(60, 4, 30)
    X[y % 2 == 0, 0] = 3.0  # It is flat in some classes.
    moments = moments_of(as_rows(X, y)[0], True)
    floors = X.var(axis=0)
    scales, values, _ = class_spectra(moments, np.arange(30), pooling, floors)
    for label in range(30):
        covariance = floored_covariance(moments, label, pooling, floors)
        close(scales[label], covariance.scale)
        np.testing.assert_allclose(values[label], covariance.spectrum()[0], atol=1e-12)


def test_padding_does_not_change_a_mixture(monkeypatch):
    X, y = classes(500, 3, 40)
    weights = np.linspace(0.5, 1.5, 500)
    padded = subclasses.SubclassEM(X, y, weights).fit(4, 0.1, 0, n_starts=1, most_steps=10)
    monkeypatch.setattr(subclasses, "_MOST_PADDING", 1 + 1e-6)
    plain = subclasses.SubclassEM(X, y, weights).fit(4, 0.1, 0, n_starts=1, most_steps=10)
    for name, value in vars(plain).items():
        close(getattr(padded, name), value)


def test_subclasses_are_summed_by_class():
    owners = np.array([0, 0, 1, 3, 3, 3, 4, 4])
    terms = np.random.default_rng(0).normal(size=(8, 5))
    summed = subclasses.summed_by_class(terms, owners, 5)
    assert np.isneginf(summed[2]).all()
    for label in set(owners):
        close(summed[label], logsumexp(terms[owners == label], axis=0))


def test_numbers_of_subclasses_score_the_same_in_turns_and_past_what_the_rows_allow(monkeypatch):
    cv = folds_of(*classes(120, 3, 30))
    counts = (1, 2, 3, 5, 8)
    together = Mixture()._scored_together(cv, counts, (0.1, 0.5))
    monkeypatch.setattr(inner_cv, "MOST_DENSITIES", 1)
    in_turns = Mixture()._scored_counts(cv, counts, (0.1, 0.5))
    assert len(in_turns) < len(counts)
    in_turns += [in_turns[-1]] * (len(counts) - len(in_turns))
    close([score.loss for score in in_turns], [score.loss for score in together])


@pytest.mark.parametrize("separate", [False, True])
def test_few_ill_conditioned_rows_get_an_accurate_root(separate):
    X, y = classes(30, 10, 2)
    X[:, 0] = X[:, 1] + 1e-7 * X[:, 0]
    rows = as_rows(X, y)[0]
    moments = to_full_accuracy(moments_of(rows, separate), rows)
    found = np.linalg.svd(moments.within.root(), compute_uv=False)
    expected = np.linalg.svd(X - moments.means[y], compute_uv=False)
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_both_ways_of_summing_many_classes_agree_with_indicators():
    cv = folds_of(*classes(300, 4, 50))
    cv = replace(cv, batch=cv.batch.take(cv.batch.codes != 7), folds=cv.folds[cv.batch.codes != 7])
    X = cv.batch.X
    weights = np.linspace(1, 2, len(X))
    expected = np.eye(50)[cv.batch.codes].T * weights @ X
    close(cv.class_sums(X.T, weights), expected)
    close(class_sums(X, cv.batch.codes, weights, 50), expected)


@pytest.mark.parametrize("n_columns", [4, 150])
def test_rows_with_gaps_are_atypical_just_when_they_fit_no_class(n_columns):
    X, y = classes(120, n_columns, 4)
    X[::7] *= 2.5
    table = pl.DataFrame(X, orient="row").with_columns(y=pl.Series(y).cast(pl.String))
    law = discrim.analyze(table, "y", validate="none")._outcome.model.typicality
    rows = np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, 1.3 * X)
    expected = law.probabilities(rows) < 0.2
    assert 0 < expected.sum() < len(rows)
    np.testing.assert_array_equal(law.below(rows, 0.2, y), expected)
