"""Calibrated posteriors and conformal sets, in the estimators and the model file."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.base import clone
from support import close

import discrim
from discrim import DiscrimError, DiscrimWarning
from discrim.api.model_files import model_of
from discrim.core.held_out_scores import HeldOutScores
from discrim.core.rows import Batch, Rows
from discrim.estimators.registry import estimator_class
from discrim.methods import METHODS
from discrim.model.confidence import Misses, Overconfidence, observations_needed
from discrim.rules.tempering import Tempering

WITH_POSTERIORS = [
    *(estimator_class(method) for method in METHODS.values() if method.probabilistic),
    discrim.EasyEnsembleDiscriminant,
]


def normal_classes(rows, columns, gap, rng, classes=2):
    y = np.arange(rows) % classes
    X = rng.normal(size=(rows, columns))
    X[:, 0] += gap * y
    return X, y


def true_scores(rows, rng, classes=3):
    """Exact log posteriors, and classes drawn from them."""
    scores = 2 * rng.normal(size=(classes, rows))
    codes = (softmax(scores, axis=0).cumsum(axis=0) < rng.random(rows)).sum(axis=0)
    return HeldOutScores(scores, codes, np.ones(rows), np.arange(rows))


def log_loss(model, X, y):
    return -np.log(model.predict_proba(X)[np.arange(len(y)), y].clip(1e-15)).mean()


@pytest.mark.parametrize("exaggeration", [0.5, 1, 5, 1e6])
def test_the_power_undoes_an_exaggeration(exaggeration):
    exact = true_scores(5000, np.random.default_rng(0))
    held_out = exact.with_scores(exaggeration * exact.scores)
    tempering = Tempering.fit(held_out, np.ones(3, bool), are_posteriors=True)
    assert tempering.power * exaggeration == pytest.approx(1, abs=0.12)
    assert tempering.floor < 0.04
    assert (Overconfidence.of(held_out) is not None) == (exaggeration > 1)


def test_the_grid_finds_what_an_optimizer_does():
    rng = np.random.default_rng(1)
    exact = true_scores(1000, rng)
    codes = np.where(rng.random(1000) < 0.1, rng.integers(0, 3, 1000), exact.codes)
    held_out = HeldOutScores(4 * exact.scores, codes, exact.weights, exact.units)

    def loss(parameters):
        power, floor = parameters
        posteriors = (1 - floor) * softmax(power * held_out.scores, axis=0) + floor / 3
        return -np.log(posteriors[codes, np.arange(1000)]).mean()

    best = minimize(loss, [0.3, 0.1], bounds=[(0.01, 1), (0.002, 0.9)])
    tempering = Tempering.fit(held_out, np.ones(3, bool), are_posteriors=True)
    assert loss([tempering.power, tempering.floor]) < best.fun + 0.002


@pytest.mark.parametrize("rows", [19, 60, 3000])
@pytest.mark.parametrize("coverage", [0.8, 0.9, 0.95])
def test_the_threshold_is_the_conformal_order_statistic(rows, coverage):
    held_out = true_scores(rows, np.random.default_rng(rows))
    posteriors = softmax(held_out.scores, axis=0)
    conformity = posteriors[held_out.codes, np.arange(rows)]
    conformity[posteriors.argmax(axis=0) == held_out.codes] = np.inf
    rank = int((1 - coverage) * (rows + 1) + 1e-9)
    found = Misses.of(posteriors, held_out.codes, held_out.weights).threshold(coverage, rows)
    ranked = np.sort(conformity)
    # Many misses are thinned, and the threshold may then be a few ranks lower.
    assert ranked[int(0.96 * rank) if rows > 100 else rank - 1] * (1 - 1e-8) <= found
    assert found <= ranked[rank - 1]


def test_the_observations_that_a_coverage_needs():
    assert [observations_needed(each) for each in (0.5, 0.9, 0.95, 0.99)] == [1, 9, 19, 99]


@pytest.mark.parametrize("rows", [10, 14, 20, 30])
def test_on_few_rows_calibration_helps_and_claims_no_more_than_they_show(rows):
    rng = np.random.default_rng(rows)
    X_new, y_new = normal_classes(1000, 5, 2, rng)
    gains, coverages = [], []
    for _ in range(60):
        X, y = normal_classes(rows, 5, 2, rng)
        plain = discrim.LinearDiscriminant().fit(X, y)
        calibrated = discrim.LinearDiscriminant(calibrate=True).fit(X, y)
        assert calibrated.predict_proba(X_new).max() <= (rows + 1) / (rows + 2) + 1e-12
        gains.append(log_loss(plain, X_new, y_new) - log_loss(calibrated, X_new, y_new))
        coverages.append(calibrated.predict_set(X_new, 0.9)[np.arange(1000), y_new].mean())
    assert np.mean(gains) > 0
    assert np.mean(coverages) > 0.87  # Its standard error is under 0.01.


def test_too_few_rows_rule_nothing_out_and_say_so():
    X, y = normal_classes(14, 2, 8, np.random.default_rng(0))
    model = discrim.LinearDiscriminant(calibrate=True).fit(X, y)
    with pytest.warns(DiscrimWarning, match="needs 19 independent .* there are only 14"):
        assert model.predict_set(X).all()
    assert (model.predict_set(X, coverage=0.9).sum(axis=1) == 1).all()


@pytest.mark.parametrize("estimator", WITH_POSTERIORS)
def test_every_rule_with_posteriors_calibrates(estimator, tmp_path):
    rng = np.random.default_rng(0)
    X, y = normal_classes(240, 6, 1.5, rng, classes=3)
    X_new, y_new = normal_classes(3000, 6, 1.5, rng, classes=3)
    assert estimator().calibrate == (estimator is discrim.AutoDiscriminant)
    plain = estimator(calibrate=False).fit(X, y)
    model = estimator(calibrate=True).fit(X, y)
    assert (model.predict(X_new) == plain.predict(X_new)).all()
    posteriors = model.predict_proba(X_new)
    close(posteriors.sum(axis=1), 1)
    close(np.exp(model.predict_log_proba(X_new)), posteriors)
    # With 240 rows, these have standard errors of 0.03 and 0.02.
    assert posteriors.max(axis=1).mean() == pytest.approx(model.score(X_new, y_new), abs=0.1)
    sets = model.predict_set(X_new, 0.9)
    assert sets[np.arange(3000), y_new].mean() == pytest.approx(0.9, abs=0.065)
    assert sets[np.arange(3000), model.predict(X_new)].all()
    assert (sets <= model.predict_set(X_new, 0.99)).all()

    discrim.save(model, tmp_path / "model.json")
    loaded = discrim.load(tmp_path / "model.json")
    close(loaded.predict_proba(X_new), posteriors)
    assert (loaded.predict_set(X_new, 0.9) == sets).all()
    close(clone(loaded).fit(X, y).predict_proba(X_new), posteriors)
    with pytest.raises(DiscrimError, match="calibrate=True"):
        plain.predict_set(X_new)


def test_the_closed_form_gives_the_scores_of_refits():
    X, y = normal_classes(30, 4, 1, np.random.default_rng(0))
    estimator = discrim.QuadraticDiscriminant(priors="equal")
    model = model_of(estimator.fit(X, y))
    inner = model.inner_scores(Rows.of(Batch(X, y), model.schema))
    missing = np.array([False, True, False, True])
    for held_out, columns in ((inner.of_whole_rows(), X), (*inner.with_gaps([missing]), X[:, ::2])):
        refitted = [
            clone(estimator)
            .fit(np.delete(columns, row, 0), np.delete(y, row))
            .decision_function(columns[[row]])[0]
            for row in range(30)
        ]
        close(np.sort(held_out.scores[1] - held_out.scores[0]), np.sort(refitted))


@pytest.mark.parametrize("estimator", [discrim.LinearDiscriminant, discrim.AutoDiscriminant])
def test_columns_selected_from_noise_earn_no_confidence(estimator):
    rng = np.random.default_rng(0)
    claims = []
    for _ in range(5):
        X, y = normal_classes(60, 300, 0, rng)
        model = estimator(preprocessing={"select": 8}, calibrate=True).fit(X, y)
        claims.append(model.predict_proba(rng.normal(size=(200, 300))).max(axis=1).mean())
    assert np.mean(claims) < 0.68  # Uncalibrated, it is 0.85.


def test_priors_weight_the_held_out_rows():
    rng = np.random.default_rng(0)
    y = (np.arange(2000) < 200).astype(int)
    X = (rng.normal(size=2000) + 1.5 * y)[:, None]
    model = discrim.LinearDiscriminant(priors="equal", calibrate=True).fit(X, y)
    X_new, y_new = normal_classes(4000, 1, 1.5, rng)
    assert np.abs(model.predict_proba([[0.0], [1.5]])[:, 1] - [0.245, 0.755]).max() < 0.08
    assert model.predict_set(X_new, 0.9)[np.arange(4000), y_new].mean() > 0.86
    impossible = discrim.LinearDiscriminant(priors=[1, 0], calibrate=True).fit(X, y)
    assert not impossible.predict_proba(X)[:, 1].any()
    assert not impossible.predict_set(X)[:, 1].any()


def test_counts_are_copies_and_sampling_weights_have_no_scale():
    rng = np.random.default_rng(0)
    X, y = normal_classes(40, 5, 1, rng)
    counts = rng.integers(0, 4, 40)
    estimator = discrim.LinearDiscriminant(calibrate=True)
    written_out = clone(estimator).fit(X.repeat(counts, axis=0), y.repeat(counts))
    close(estimator.fit(X, y, counts).predict_proba(X), written_out.predict_proba(X))
    weights = rng.random(40)
    scaled = clone(estimator).fit(X, y, 1000 * weights)
    close(estimator.fit(X, y, weights).predict_proba(X), scaled.predict_proba(X))


def test_costs_and_exports_act_on_the_calibrated_posteriors(tmp_path):
    rng = np.random.default_rng(0)
    X, y = normal_classes(40, 15, 1.5, rng)
    X = pd.DataFrame(X).add_prefix("x")
    new = pd.DataFrame(rng.normal(size=(300, 15))).add_prefix("x")
    model = discrim.LinearDiscriminant(costs=[[0, 1], [4, 0]], calibrate=True).fit(X, y)
    posteriors = model.predict_proba(new)
    assert (model.predict(new) == (posteriors[:, 1] > 0.2)).all()
    assert (
        model.predict(new) != clone(model).set_params(calibrate=False).fit(X, y).predict(new)
    ).any()

    discrim.export(model, tmp_path / "rule.sql")
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("data", database, index=False)
        exported = pd.read_sql((tmp_path / "rule.sql").read_text(encoding="utf-8"), database)
    assert exported["predicted"].tolist() == model.predict(new).tolist()
    close(exported.filter(like="posterior_"), posteriors)


def test_all_but_the_posteriors_stay_the_rules_own():
    X, y = normal_classes(50, 8, 1, np.random.default_rng(0))
    plain = discrim.LinearDiscriminant().fit(X, y)
    model = discrim.LinearDiscriminant(calibrate=True).fit(X, y)
    for name in ("transform", "distances", "generalized_distances", "textbook_function"):
        close(getattr(model, name)(X), getattr(plain, name)(X))
    close(model.predict_proba(sparse.csr_array(X)), model.predict_proba(X))
    assert (model.predict_set(sparse.csr_array(X)) == model.predict_set(X)).all()


def test_validation_repeats_the_calibration_in_each_fold():
    X, y = normal_classes(24, 6, 1, np.random.default_rng(0))
    estimator = discrim.LinearDiscriminant(priors="equal", calibrate=True)
    held_out = discrim.cross_validate(estimator, X, y, "loo").posterior
    for row in (0, 11):
        refitted = clone(estimator).fit(np.delete(X, row, 0), np.delete(y, row))
        close(held_out[row], refitted.predict_proba(X[[row]])[0])


def test_it_is_refused_where_there_are_no_rows_to_hold_out():
    X, y = normal_classes(20, 2, 1, np.random.default_rng(0))
    with pytest.raises(DiscrimError, match="all the training samples at once"):
        discrim.LinearDiscriminant(calibrate=True).partial_fit(X, y)
    with pytest.raises(DiscrimError, match="all the training samples at once"):
        discrim.LinearDiscriminant.from_parameters([[0], [1]], [[1]], calibrate=True)
    with pytest.raises(DiscrimError, match="calibrate"):
        discrim.EasyEnsembleDiscriminant(discrim.DistanceDiscriminant(), calibrate=True).fit(X, y)
    with pytest.raises(DiscrimError, match="coverage"):
        discrim.LinearDiscriminant(calibrate=True).fit(X, y).predict_set(X, coverage=95)


def test_an_accurate_rule_does_not_rule_out_a_close_rival():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    X = rng.normal(size=(600, 1)) + 5 * y[:, None]
    model = discrim.LinearDiscriminant(calibrate=True).fit(X, y)
    rows = np.linspace(0, 5, 501)[:, None]
    is_close = model.predict_proba(rows).min(axis=1) > 0.26
    sizes = model.predict_set(rows, 0.95).sum(axis=1)
    assert is_close.any() and (sizes[is_close] == 2).all()
    assert sizes[0] == sizes[-1] == 1
