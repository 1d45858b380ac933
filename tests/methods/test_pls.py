import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import r2_score
from support import blob_table, blobs, close

import discrim
from discrim import LinearDiscriminant, PLSDiscriminant
from discrim.estimators.inputs.rows import as_rows
from discrim.methods.pls import tuning
from discrim.tuning.inner_cv import InnerCV


def peer(X, y, count):
    return PLSRegression(count, tol=1e-20, max_iter=5000).fit(X, np.eye(3)[y])


@pytest.mark.parametrize("shape", [(120, 8), (30, 80)], ids=str)
def test_scores_vip_and_r2_match_scikit_learn(shape):
    X, y = blobs(*shape, gap=0.4)
    ours, theirs = PLSDiscriminant(3).fit(X, y), peer(X, y, 3)
    close(ours.transform(X), theirs.x_scores_, 1e-6)
    explained = np.square(theirs.x_scores_).sum(axis=0) * np.square(theirs.y_loadings_).sum(axis=0)
    vip = np.sqrt(shape[1] * np.square(theirs.x_weights_) @ explained / explained.sum())
    close(ours.vip_, vip, 1e-6)
    close(ours.r2_, theirs.score(X, np.eye(3)[y]), 1e-6)
    on_scores = LinearDiscriminant().fit(theirs.x_scores_, y)
    close(ours.predict_proba(X), on_scores.predict_proba(theirs.x_scores_), 1e-5)


def test_q2_is_r2_on_held_out_rows():
    trial = InnerCV.of(as_rows(*blobs(90, 8, gap=0.5))[0], np.ones(3))
    X, y, fitted = trial.batch.X, trial.batch.codes, np.empty((90, 3))
    for held in trial.folds == np.arange(5)[:, None]:
        fitted[held] = peer(X[~held], y[~held], 2).predict(X[held])
    close(PLSDiscriminant(2).fit(X, y).q2_, r2_score(np.eye(3)[y], fitted), 1e-6)


def test_wide_noise_fits_well_and_predicts_nothing():
    model = PLSDiscriminant(3).fit(np.random.default_rng(0).normal(size=(40, 500)), [0, 1] * 20)
    assert model.r2_ > 0.95 and model.q2_ < 0.15


def test_the_report_and_its_refusal():
    result = discrim.analyze(blob_table(60, 30), "y", method="pls", select=10)
    assert result.tables["importance"]["vip"].count() == 10
    assert result.tables["pls"].height == result.model.n_components_
    assert "Q² 的交叉验证没有重新筛选变量" in result.text("zh")
    with pytest.raises(discrim.DiscrimError, match="at most 4"):
        PLSDiscriminant(5).fit(*blobs())


def test_equal_means_and_ensembles_are_reported():
    alike = discrim.analyze({"x": [0, 1, 2, 3] * 6, "y": list("aaaabbbb") * 3}, "y", method="pls")
    assert alike.model.n_components_ == 0 and "PLS-DA" in alike.text(full=True)
    ensemble = discrim.analyze(blob_table(), "y", method="pls", balance="easy-ensemble", folds=2)
    assert ensemble.summary.beats_baseline and "PLS" in ensemble.text(full=True)


@pytest.mark.parametrize("scaling", ["unit", "pareto", "none"])
@pytest.mark.parametrize(("shape", "classes"), [((60, 6), 2), ((40, 70), 3), ((150, 5), 20)])
def test_folds_in_step_equal_separate_fits(shape, classes, scaling):
    X, y = blobs(*shape, classes)
    X = X * np.linspace(1, 9, shape[1]) + 1e5
    X[:, 0] = np.arange(len(X)) == 7  # It is constant in one fold's training rows.
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    cv = InnerCV.of(as_rows(X, y, weights)[0], np.ones(classes))
    X, y = cv.batch.X, cv.batch.codes
    densities = tuning.refit_folds(cv, scaling, 3).log_densities([1, 3], np.arange(len(X)))
    for number, ours in zip([1, 3], densities, strict=True):
        for held in cv.folds == np.arange(5)[:, None]:
            model = PLSDiscriminant(number, "equal", scaling=scaling).fit(X[~held], y[~held])
            close(softmax(ours[:, held].T, axis=1), model.predict_proba(X[held]), 1e-6)


def test_q2_is_of_the_rows_as_they_were_and_no_pickle_holds_them():
    X, y = blobs(2000, 8)
    expected = PLSDiscriminant(2).fit(X, y).q2_
    model = PLSDiscriminant(2).fit(X, y)
    X[:] = 0
    pickled = pickle.dumps(model)
    assert len(pickled) < X.nbytes / 5
    assert model.q2_ == pickle.loads(pickled).q2_ == expected


def test_a_thousand_classes_take_little_memory():
    rng = np.random.default_rng(0)
    y = np.arange(6000) % 1000
    X = rng.normal(size=(6000, 10)) + 3 * rng.normal(size=(1000, 10))[y]
    tracemalloc.start()
    model = PLSDiscriminant().fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 300e6 and model.n_components_ == 10
