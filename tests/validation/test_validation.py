"""Held-out predictions against R and against plain refitting."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from support import DATASETS, blob_table, blobs, close, reference

import discrim
from discrim import LinearDiscriminant, QuadraticDiscriminant, cross_validate
from discrim.core.rows import Batch, Rows, Schema
from discrim.validation.schemes import Plan


@pytest.mark.parametrize("priors", ["proportional", "equal"])
@pytest.mark.parametrize("name", DATASETS)
def test_leave_one_out_matches_mass(name, priors):
    expected, X, y = reference(name)
    for model, key in ((LinearDiscriminant(priors), "lda"), (QuadraticDiscriminant(priors), "qda")):
        held_out = cross_validate(model, X, y)
        assert held_out.scheme == "loo"
        close(held_out.posterior, expected[key][priors]["cv"]["posterior"])
        assert held_out.predicted.tolist() == expected[key][priors]["cv"]["class"]


def refitted(model, X, y, weights, splits):
    """Return each row's held-out scores by plain refits, less its score for the first class."""
    scores = np.empty((len(y), len(set(y))))
    for train, test in splits:
        fitted = clone(model).fit(X[train], y[train], weights[train])
        scores[test] = fitted.decision_function(X[test])
    return scores - scores[:, :1]


MODELS = [
    LinearDiscriminant("equal"),
    LinearDiscriminant("equal", shrinkage="auto"),
    QuadraticDiscriminant("equal"),
    QuadraticDiscriminant("equal", pooling=0.5),
    *(discrim.DistanceDiscriminant(kind) for kind in ("pooled", "separate", "identity")),
    discrim.FisherDiscriminant(),
    discrim.FisherDiscriminant(1),
    discrim.DensityDiscriminant(priors="equal"),
]


@pytest.mark.parametrize(
    "splitter",
    [model_selection.LeaveOneOut(), model_selection.KFold(5, shuffle=True, random_state=0)],
    ids=["loo", "kfold"],
)
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_shortcuts_equal_refitting(model, splitter):
    X, y = blobs(60)
    weights = np.random.default_rng(1).integers(1, 4, 60).astype(float)
    cv = "loo" if isinstance(splitter, model_selection.LeaveOneOut) else splitter
    scores = cross_validate(model, X, y, cv, sample_weight=weights).scores
    close(scores - scores[:, :1], refitted(model, X, y, weights, splitter.split(X)))


@pytest.mark.parametrize("cv", ["loo", model_selection.KFold(4)], ids=["loo", "kfold"])
@pytest.mark.parametrize("trouble", ["lone variance", "outlier", "near collinear", "redundant"])
def test_shortcuts_equal_refitting_on_hard_rows(trouble, cv):
    X, y = blobs(40)
    extra = {
        "lone variance": np.arange(40) == 5,
        "outlier": np.where(np.arange(40) == 5, 1e6, X[::-1, 0]),
        "near collinear": X[:, 0] + 1e-6 * X[::-1, 1],
        "redundant": X.sum(axis=1),
    }
    X = np.column_stack([X, extra[trouble]])
    model = LinearDiscriminant("equal")
    scores = cross_validate(model, X, y, cv).scores
    splits = (model_selection.LeaveOneOut() if cv == "loo" else cv).split(X)
    close(scores - scores[:, :1], refitted(model, X, y, np.ones(40), splits), 1e-6)


@pytest.mark.parametrize(
    ("model", "size"), [(LinearDiscriminant(), 1), (QuadraticDiscriminant(), 5)], ids=repr
)
def test_a_class_that_cannot_spare_a_row_is_reported(model, size):
    X, y = blobs(60)
    y[:size] = 9
    with pytest.warns(discrim.DiscrimWarning, match="too small to be fitted"):
        held_out = cross_validate(model, X, y, "loo")
    assert np.flatnonzero(held_out.unfitted).tolist() == list(range(size))
    assert (held_out.predicted[:size] != 9).all()
    close(held_out.posterior.sum(axis=1), 1)


def test_other_classifiers_and_splitters():
    X, y = blobs()
    folds = model_selection.StratifiedKFold(4)
    held_out = cross_validate(LogisticRegression(), X, y, folds)
    close(
        held_out.posterior,
        model_selection.cross_val_predict(
            LogisticRegression(), X, y, cv=folds, method="predict_proba"
        ),
    )
    for splitter in (
        model_selection.TimeSeriesSplit(2),
        model_selection.ShuffleSplit(3, random_state=0),
        model_selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    ):
        expected = model_selection.cross_val_score(LinearDiscriminant(), X, y, cv=splitter).mean()
        close(cross_validate(LinearDiscriminant(), X, y, splitter).metrics.accuracy, expected)


def test_folds_are_stratified_seeded_and_independent_of_batches():
    codes = blobs(1003, classes=4)[1]
    batch = Batch(np.empty((1003, 0)), codes)
    rows = Rows.of(batch, Schema([], list("abcd")))
    scheme = Plan("kfold", folds=10, repeats=2).scheme(rows, closed_form=False, grouped=False)
    folds = scheme.assign(batch, 0)
    assert all(np.ptp(np.bincount(folds[codes == label])) <= 1 for label in range(4))
    assert np.ptp(np.bincount(folds)) <= 1
    assert 0.05 < (folds == scheme.assign(batch, 1)).mean() < 0.15
    later = Batch(batch.X[400:], codes[400:], start=400, before=np.bincount(codes[:400]))
    assert (scheme.assign(later, 0) == folds[400:]).all()
    holdout = Plan("holdout").scheme(rows, closed_form=False, grouped=False)
    tested = holdout.assign(batch, 0) == 0
    assert np.bincount(codes[~tested]).tolist() == np.floor(0.7 * rows.sizes + 0.5).tolist()


def noise(seed, rows, columns):
    """Return X and y for two alternating classes that do not differ."""
    return np.random.default_rng(seed).normal(size=(rows, columns)), np.arange(rows) % 2


def test_copies_given_as_a_count_are_held_out_together():
    counts = np.full(40, 20)
    results = [
        cross_validate(LinearDiscriminant(), *noise(seed, 40, 15), sample_weight=counts)
        for seed in range(15)
    ]
    assert 0.4 < np.mean([held_out.metrics.accuracy for held_out in results]) < 0.56
    assert results[0].metrics.n == 800


def test_groups_stay_together_and_widen_the_intervals():
    subjects, labels = noise(0, 30, 20)
    groups = np.arange(30).repeat(10)
    X = subjects[groups] + 0.01 * noise(1, 300, 20)[0]
    y = labels[groups]
    grouped = cross_validate(LinearDiscriminant(), X, y, groups=groups)
    assert grouped.scheme == "kfold"
    assert grouped.metrics.accuracy < 0.7
    leaking = cross_validate(LinearDiscriminant(), X, y, independent_rows=True)
    assert leaking.metrics.accuracy > 0.85
    assert 0.33 < np.ptp(grouped.metrics.accuracy_interval) < 0.43, "as for 17 to 30 rows"
    assert grouped.auc[0].high - grouped.auc[0].low > 0.3


def test_repeats_do_not_narrow_the_intervals():
    X, y = blobs(gap=0.5)
    once = cross_validate(LinearDiscriminant(), X, y, 5, repeats=1)
    often = cross_validate(LinearDiscriminant(), X, y, 5, repeats=10)
    assert often.metrics.n == pytest.approx(120) and len(often.predicted) == 1200
    close(np.ptp(often.metrics.accuracy_interval), np.ptp(once.metrics.accuracy_interval), 0.01)
    assert 0.8 < often.roc[0].area.variance / once.roc[0].area.variance < 1.25


def test_leave_one_out_auc_is_not_biased_on_noise():
    results = [
        cross_validate(LinearDiscriminant(), *noise(seed, 30, 2), seed=seed) for seed in range(120)
    ]
    pooled = np.mean([held_out.roc[0].area.auc for held_out in results])
    averaged = np.mean([held_out.auc[0].auc for held_out in results])
    assert pooled < 0.475 and abs(averaged - 0.5) < 0.025


def test_folds_inherit_the_decision_not_to_shrink():
    with pytest.raises(discrim.DiscrimError, match=r"cannot be validated.*shrinkage"):
        cross_validate(LinearDiscriminant(), *noise(0, 21, 18), 10)


def test_permutation_test():
    real = discrim.analyze(blob_table(60, gap=2), "y", permutations=99).summary
    null = discrim.analyze(blob_table(60, gap=0), "y", permutations=99).summary
    assert real.permutation_p_value == 0.01 and null.permutation_p_value > 0.05


def test_given_test_rows_must_be_new(tmp_path):
    table = blob_table().assign(g=np.arange(120) // 6, part=["train", "train", "test"] * 40)
    with pytest.raises(discrim.DiscrimError, match=r"20 of the groups .* in both"):
        discrim.analyze(table, "y", groups="g", split="part")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        table[:90].to_excel(book, sheet_name="train", index=False)
        table[90:].to_excel(book, sheet_name="test", index=False)
    both = {"data": tmp_path / "a.xlsx", "test": tmp_path / "a.xlsx", "target": "y", "groups": "g"}
    with pytest.raises(discrim.DiscrimError, match="same samples as the training set"):
        discrim.analyze(**both)
    assert discrim.analyze(**both, test_sheet="test").summary.held_out_rows == 30


def test_disjoint_test_sets_add_up():
    held_out = cross_validate(LinearDiscriminant(), *blobs(), model_selection.TimeSeriesSplit(3))
    assert held_out.metrics.n == 90


def test_warnings_point_at_the_caller():
    with pytest.warns(discrim.DiscrimWarning, match="shr[iu]nk") as caught:
        cross_validate(LinearDiscriminant(), *noise(0, 20, 40), 5)
    assert {warning.filename for warning in caught} == {__file__}


def test_single_row_folds_of_any_model_get_the_averaged_auc():
    for model in (LogisticRegression(), LinearDiscriminant()):
        held_out = cross_validate(model, *noise(0, 30, 2), model_selection.LeaveOneOut())
        assert held_out.auc[0].auc > held_out.roc[0].area.auc


@pytest.mark.parametrize("cv", ["loo", 5, "holdout"])
def test_rows_of_weight_zero_change_nothing(cv):
    X, y = blobs(classes=4)
    weights = np.arange(120) % 3 * (y < 3)
    kept = weights > 0
    held_out = cross_validate(LinearDiscriminant(), X, y, cv, sample_weight=weights)
    expected = cross_validate(
        LinearDiscriminant(), X[kept], y[kept], cv, sample_weight=weights[kept]
    )
    close(held_out.posterior[kept[held_out.rows], :3], expected.posterior)
    assert np.isfinite(held_out.posterior).all() and not held_out.unfitted.any()


def test_a_lost_class_among_zero_priors_gives_no_nan():
    held_out = cross_validate(LinearDiscriminant(priors=[0, 1]), noise(0, 11, 2)[0], [0] * 10 + [1])
    close(held_out.posterior[-1], [1, 0])
