import numpy as np
from sklearn.pipeline import make_pipeline
from support import blob_table, close

import discrim
from discrim import LinearDiscriminant, QuadraticDiscriminant, cross_validate


def noise(seed, rows, columns):
    return np.random.default_rng(seed).normal(size=(rows, columns)), np.arange(rows) % 2


def test_selection_is_repeated_inside_each_fold():
    pipeline = make_pipeline(discrim.StepwiseSelector(), LinearDiscriminant())
    honest, leaky = [], []
    for seed in range(15):
        X, y = noise(seed, 40, 50)
        honest.append(cross_validate(pipeline, X, y).metrics.accuracy)
        if (chosen := discrim.StepwiseSelector().fit(X, y).support_).any():
            leaky.append(cross_validate(LinearDiscriminant(), X[:, chosen], y).metrics.accuracy)
    assert 0.4 < np.mean(honest) < 0.57 < 0.7 < np.mean(leaky)


def test_a_fold_that_selects_nothing_predicts_from_the_priors():
    X, y = noise(0, 60, 3)[0], np.arange(60) % 3 > 0
    held_out = cross_validate(
        make_pipeline(discrim.StepwiseSelector(f_enter=1e6), QuadraticDiscriminant()), X, y
    )
    close(held_out.posterior, np.tile([1 / 3, 2 / 3], (60, 1)))


def test_folds_that_select_nothing_do_not_score_below_chance():
    pipeline = make_pipeline(discrim.StepwiseSelector(f_enter=1e6), LinearDiscriminant())
    assert cross_validate(pipeline, *noise(0, 30, 2)).metrics.accuracy == 0.5


def test_wide_data_selected_and_then_tuned():
    result = discrim.analyze(
        blob_table(30, 60), "y", method="quadratic", pooling="auto", stepwise=True, f_enter=6
    )
    assert result.summary.accuracy > 0.6
