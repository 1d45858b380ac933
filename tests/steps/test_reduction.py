import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control
from sklearn.datasets import make_circles
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import blob_table, blobs, close

import discrim
from discrim import LinearDiscriminant, QuadraticDiscriminant


def genes(rows, columns, gap=1.5, seed=0):
    X, y = np.random.default_rng(seed).normal(size=(rows, columns)), np.arange(rows) % 2
    X[:, :5] += gap * y[:, None]
    return X, y


@pytest.mark.parametrize("kind", [LinearDiscriminant, QuadraticDiscriminant])
@pytest.mark.parametrize("shape", [(120, 8), (45, 80)], ids=str)
def test_both_match_scikit_learn(kind, shape):
    X, y = blobs(*shape, gap=0.3)
    for steps, peers in (
        ({"pca": 3}, (StandardScaler(), PCA(3, svd_solver="full"))),
        ({"select": 3}, (SelectKBest(k=3),)),
    ):
        close(
            kind(preprocessing=steps).fit(X, y).predict_proba(X),
            make_pipeline(*peers, kind()).fit(X, y).predict_proba(X),
        )


def test_importance():
    X, y = genes(60, 300)
    result = discrim.analyze(pd.DataFrame(X).add_prefix("g").assign(y=y), "y", select=5)
    table = result.tables["importance"].to_pandas().set_index("variable")
    table = table.loc[[f"g{at}" for at in range(300)]]
    F, p_values = f_classif(X, y)
    close(table["F"], F)
    close(table["fdr"], false_discovery_control(p_values))
    assert table["selected"][:5].all() and table["fold_share"][:5].min() >= 0.8
    close(table["fold_share"].sum(), 5)
    assert "g0 *" in result.text() and "错误发现率" in result.text("zh", full=True)


@pytest.mark.parametrize("steps", [{"select": 10}, {"select": "auto"}, {"pca": "auto"}], ids=str)
def test_noise_scores_chance(steps):
    model = LinearDiscriminant(preprocessing=steps)
    found = [discrim.cross_validate(model, *genes(40, 400, 0, seed), 5) for seed in range(8)]
    assert abs(np.mean([each.metrics.accuracy for each in found]) - 0.5) < 0.08


def test_auto_finds_the_few_in_a_wide_table_with_no_square_matrix(one_thread):
    X, y = genes(400, 8000)
    tracemalloc.start()
    model = LinearDiscriminant(preprocessing={"select": "auto"}).fit(X[:100], y[:100])
    LinearDiscriminant(preprocessing={"pca": "auto"}).fit(X[:100], y[:100])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2 and model.means_.shape[1] <= 10 and model.score(X[100:], y[100:]) > 0.88


def test_pca_keeps_what_a_curved_rule_needs():
    X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    assert QuadraticDiscriminant(preprocessing={"pca": "auto"}).fit(X, y).score(X, y) > 0.98


def test_pca_estimates_a_gap_only_where_gaps_are_allowed():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = (rng.normal(size=200) + 4 * y)[:, None] + 0.1 * rng.normal(size=(200, 6))
    holed = np.where(rng.random(X.shape) < 0.3, np.nan, X)
    model = LinearDiscriminant(preprocessing={"pca": 1, "missing": "estimate"}).fit(X, y)
    assert np.median(np.abs(model.decision_function(holed) - model.decision_function(X))) < 0.2
    with pytest.raises(discrim.DiscrimError, match="x0"):
        LinearDiscriminant(preprocessing={"pca": 1}).fit(X, y).predict([[np.nan, *X[0, 1:]]])


@pytest.mark.parametrize("name", ["pca", "select"])
def test_more_than_the_columns_is_refused(name):
    with pytest.raises(discrim.DiscrimError, match="at most 4"):
        discrim.analyze(blob_table(), "y", **{name: 5})


@pytest.mark.parametrize("step", ["select", "pca"])
@pytest.mark.parametrize("stakes", [{"priors": [0.5, 0.5, 0]}, {"costs": {2: {0: 0, 1: 0}}}])
def test_an_automatic_count_serves_the_classes_that_matter(step, stakes):
    """Five columns set the first class apart; the last class needs a sixth, and a weak one."""
    rng, y = np.random.default_rng(0), np.arange(900) % 3
    X = rng.normal(size=(900, 12))
    X[:, :5] = 0.3 * X[:, :5] + 6 * (y == 0)[:, None]
    X[:, 5] += 2 * (y == 2)
    model = LinearDiscriminant(preprocessing={step: "auto"})
    plain = model.fit(X, y)._rule.moments.width
    assert model.set_params(**stakes).fit(X, y)._rule.moments.width == 1 < plain
