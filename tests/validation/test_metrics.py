from functools import cache

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as peer
from support import EXAMPLES, blob_table, blobs, close, reference

import discrim


@cache
def tables(name, **options):
    return discrim.analyze(
        EXAMPLES / f"{name}.csv", reference(name)[0]["class_column"], **options
    ).tables


@pytest.mark.parametrize("name", ["sonar", "drought"])
def test_auc_and_delong_match_proc(name):
    for sample, key in (("training", "resubstitution"), ("held_out", "leave_one_out")):
        expected = reference(name)[0]["roc"][key]
        found = (
            tables(name)["roc"]
            .filter(**{"sample": sample, "class": expected["positive"]})
            .row(0, named=True)
        )
        close(
            [found[f"pooled_{each}"] for each in ("auc", "low", "high", "variance")],
            [expected["auc"], *expected["ci95"], expected["variance"]],
        )


def test_one_class_against_the_rest_matches_proc():
    expected = reference("iris")[0]["roc"]["versicolor_vs_rest"]
    result = discrim.analyze(EXAMPLES / "iris.csv", "Species", versus_rest="versicolor")
    close(result.predictions["posterior_versicolor"], expected["score"])
    close(
        result.tables["roc"].select("auc", "low", "high").row(0),
        [expected["auc"], *expected["ci95"]],
    )


def test_metrics_match_scikit_learn_and_scipy():
    X, y = blobs(200, gap=0.6)
    weights = np.random.default_rng(0).integers(1, 4, 200)
    held_out = discrim.cross_validate(
        discrim.LinearDiscriminant(), X, y, sample_weight=weights, independent_rows=True
    )
    found, pair, weighted = held_out.metrics, (y, held_out.predicted), {"sample_weight": weights}
    close(found.confusion, peer.confusion_matrix(*pair, **weighted))
    close(found["kappa"], peer.cohen_kappa_score(*pair, **weighted))
    close(found.balanced_accuracy, peer.balanced_accuracy_score(*pair, **weighted))
    for average, field in ((None, "values"), ("macro", "macro"), ("weighted", "weighted")):
        expected = peer.precision_recall_fscore_support(*pair, average=average, **weighted)[:3]
        close(
            [getattr(found.rates[name], field) for name in ("precision", "recall", "f1")], expected
        )
    close(
        found.accuracy_interval,
        stats.binomtest(int(np.trace(found.confusion)), weights.sum()).proportion_ci(
            method="wilson"
        ),
    )
    for label, curve in enumerate(held_out.roc):
        fpr, tpr, _ = peer.roc_curve(y == label, held_out.posterior[:, label], **weighted)
        close(curve.area.auc, peer.auc(fpr, tpr))
        close(curve.youden.tpr - curve.youden.fpr, (tpr - fpr).max())
        close(
            np.average(
                held_out.posterior[y == label, label] >= curve.youden.value,
                weights=weights[y == label],
            ),
            curve.youden.tpr,
        )


def test_a_ratio_with_nothing_under_it_is_undefined():
    result = discrim.analyze(blob_table(gap=0), "y", priors=[0, 0, 1])
    assert result.tables["metrics"].filter(metric="precision", **{"class": "c0"})[
        "value"
    ].to_list() == [None, None]
    assert "undefined" in result.text(full=True)
