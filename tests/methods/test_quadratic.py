import numpy as np
import pytest
from support import blobs, close

import discrim
from discrim import (
    QuadraticDiscriminant,
)
from discrim.core.kernels.moments import moments_of
from discrim.estimators.inputs.rows import as_rows
from discrim.tuning import paths

SHAPES = [(120, 6), (30, 80)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_tuner_scores_with_the_rule_it_tunes(shape):
    X, y = blobs(*shape)
    moments, amounts = moments_of(as_rows(X, y)[0], True), np.array([0.1, 0.9])
    found = paths._class_densities(moments, np.array([1]), 0.25, amounts, X, np.ones(shape[1]))
    for amount, densities in zip(amounts, found[:, 0], strict=True):
        model = QuadraticDiscriminant(pooling=0.25, shrinkage=amount).fit(X, y)
        close(densities, -model.generalized_distances(X)[:, 1] / 2 - np.log(model.priors_[1]))


def test_tuning_follows_the_data():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    auto = {"pooling": "auto", "shrinkage": "auto"}
    assert (
        QuadraticDiscriminant(**auto)
        .fit(rng.normal(size=(400, 4)) * (1 + 2 * y[:, None]), y)
        .pooling_
        == 0
    )
    assert (
        QuadraticDiscriminant(**auto)
        .fit(rng.normal(size=(60, 25)) + 0.6 * y[:60, None], y[:60])
        .pooling_
        >= 0.5
    )
    X, y = blobs(30, 12)
    with pytest.raises(discrim.DiscrimError, match='pooling="auto"'):
        QuadraticDiscriminant().fit(X, y)
    assert QuadraticDiscriminant(pooling="auto").fit(X, y).pooling_ > 0


def test_classes_of_two_rows_are_pooled_since_no_fold_can_judge_their_own_covariances():
    for seed in range(5):
        rng, y = np.random.default_rng(seed), np.arange(60) % 30
        X = rng.normal(size=(60, 10)) + rng.normal(size=(30, 10))[y]
        assert QuadraticDiscriminant(pooling="auto", shrinkage="auto").fit(X, y).pooling_ == 1


def test_one_class_of_two_rows_does_not_pool_the_others():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [200, 200, 2])
    X = rng.normal(size=(402, 4)) * np.array([1, 4, 1])[y, None] + 20 * (y == 2)[:, None]
    assert QuadraticDiscriminant("equal", pooling="auto", shrinkage="auto").fit(X, y).pooling_ < 0.6
