import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_moons
from support import blob_table, blobs, close

import discrim
from discrim import AutoDiscriminant
from discrim.api.model_files import model_of
from discrim.base import progress


def moons(rows=200):
    X, y = make_moons(rows, noise=0.15, random_state=0)
    return pd.DataFrame(X, columns=["a", "b"]).assign(y=y)


def test_the_choice_follows_the_data():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    normal = rng.normal(size=(300, 5))
    assert AutoDiscriminant().fit(normal + y[:, None], y).choice_ == {"method": "linear"}
    assert AutoDiscriminant().fit(normal * (1 + y[:, None]), y).choice_["method"] == "quadratic"
    for bend, transform in ((np.exp, "power"), (np.sinh, "ranks")):
        bent = AutoDiscriminant().fit(bend(3 * (normal + y[:, None])), y).choice_
        assert (bent["method"], bent["transform"]) == ("linear", transform)
    wide = rng.normal(size=(80, 1500)) + 2 * np.outer(y[:80], np.arange(1500) < 3)
    assert AutoDiscriminant().fit(wide, y[:80]).choice_["select"] <= 10


def test_costs_and_priors_guide_it_and_reach_the_rule():
    X, y = blobs(300, gap=0.3)
    plain, costly, tilted = (
        AutoDiscriminant(**options).fit(X, y)
        for options in ({}, {"costs": {0: {1: 9, 2: 9}}}, {"priors": [0.8, 0.1, 0.1]})
    )
    close(tilted.priors_, [0.8, 0.1, 0.1])
    for model in (costly, tilted):
        assert (model.predict(X) == 0).sum() > (plain.predict(X) == 0).sum() + 20
        assert model.candidates_[0]["loss"] != plain.candidates_[0]["loss"]


def moons_among_noise():
    return moons().join(
        pd.DataFrame(np.random.default_rng(0).normal(size=(200, 12))).add_prefix("x")
    )


def sizes_with_slips():
    """The classes differ only in shape, which a few values typed too large hide."""
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = (
        rng.uniform(10, 30, (200, 1))
        + 2e-4 * rng.normal(size=(200, 3))
        + np.outer(y, [1e-3, 0, -1e-3])
    )
    X[np.arange(9), np.arange(9) % 3] *= 10
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def spectra_of_unequal_spread():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    peaks = rng.normal(size=(200, 16)) * np.where(y[:, None] == np.arange(16) % 2, 1.0, 0.4)
    X = peaks * np.geomspace(8, 1, 16) @ rng.normal(size=(16, 150)) + 0.1 * rng.normal(
        size=(200, 150)
    )
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


@pytest.mark.parametrize(
    ("make", "option"),
    [
        (moons, "gamma"),
        (moons_among_noise, "relevance"),
        (sizes_with_slips, "robust"),
        (spectra_of_unequal_spread, "pca"),
    ],
)
def test_the_printed_command_fits_the_same_rule(make, option, cli):
    (table := make()).to_csv("t.csv", index=False)
    asked = ["--target", "y", "--method", "auto", "--folds", "2", "--repeats", "1"]
    text = cli("analyze", "t.csv", *asked, "--save", "a.json", "--out", "a.html", "--lang", "en")
    assert "for the linear rule. Do not report" in " ".join(text.split())
    (line,) = [line for line in text.splitlines() if line.strip().startswith("discrim analyze")]
    cli(*shlex.split(line)[1:], "--save", "b.json")
    chosen, direct = discrim.load("a.json"), discrim.load("b.json")
    assert type(chosen) is AutoDiscriminant and type(direct) is not AutoDiscriminant
    assert option in chosen.choice_
    X = table.drop(columns="y").to_numpy()
    assert direct.calibrate
    # Each is calibrated on the held-out rows that it has at hand, so the rules are compared.
    close(*(model_of(each).rule.scores(model_of(each).prepare(X)) for each in (chosen, direct)))


def test_it_takes_gaps_text_and_tiny_classes():
    table = blob_table(60).assign(site=["north", "south", "east"] * 20, flat=1.0)
    table.loc[::4, "x0"], table.loc[:1, "y"], table.loc[2, "y"] = np.nan, "pair", "single"
    X = table.drop(columns="y")
    result = discrim.analyze(table, "y", method="auto", folds=3, predictors=list(X))
    assert result.summary.method == "auto" and result.tables["candidates"]["chosen"].sum() == 1
    refitted = clone(result.model).fit(X, table["y"])
    assert refitted.choice_ == result.model.choice_ and "自动选定" in result.text("zh")
    model = AutoDiscriminant().fit(X, table["y"])
    assert model.choice_["missing"] == "median" and model.score(X, table["y"]) > 0.7
    X = table.filter(like="x").to_numpy()
    assert len(AutoDiscriminant().fit(X[1:4], [0, 0, 1]).predict(X)) == 60


def test_groups_keep_it_from_learning_the_subjects():
    rng, subjects = np.random.default_rng(0), np.arange(240) // 6
    X = rng.normal(size=(40, 6))[subjects] + 0.2 * rng.normal(size=(240, 6))
    table = pd.DataFrame(X).add_prefix("x").assign(y=subjects % 2, subject=subjects)
    result = discrim.analyze(table, "y", method="auto", groups="subject", folds=2)
    assert result.tables["candidates"]["accuracy"].max() < 0.8


def test_a_large_table_is_tuned_on_a_sample_and_fitted_whole():
    table = moons(20_000)
    model = AutoDiscriminant().fit(table[["a", "b"]], table["y"])
    assert model.class_counts_.sum() == 20_000 and model.score(table, table["y"]) > 0.985


def test_the_search_can_be_cancelled():
    shares = []

    def listen(stage, share):
        shares.append(share)
        if share > 0.5:
            raise KeyboardInterrupt

    with progress.listening(listen), pytest.raises(KeyboardInterrupt):
        progress.begin("fit")
        AutoDiscriminant().fit(*blobs())
    assert len(set(shares)) > 3


@pytest.mark.parametrize(("classes", "size"), [(30, 2), (40, 3), (100, 6)])
def test_many_small_classes_do_not_flatter_a_flexible_rule(classes, size):
    gaps, rows = [], classes * size
    for seed in range(3):
        rng, y = np.random.default_rng(seed), np.arange(rows + 3000) % classes
        X = rng.normal(size=(len(y), 10)) + rng.normal(size=(classes, 10))[y]
        auto, linear = (
            each().fit(X[:rows], y[:rows])
            for each in (AutoDiscriminant, discrim.LinearDiscriminant)
        )
        score = auto.score(X[rows:], y[rows:])
        claimed = max(each["accuracy"] for each in auto.candidates_)
        gaps.append([linear.score(X[rows:], y[rows:]) - score, claimed - score])
    assert (np.mean(gaps, axis=0) < [0.02, 0.05]).all()


def test_a_rare_class_is_not_read_from_leaving_rows_out():
    claimed = []
    for seed in range(6):
        X, y = np.random.default_rng(seed).random((1500, 20)) < 0.2, np.arange(1500) < 30
        found = AutoDiscriminant(priors="equal").fit(X, y).candidates_
        claimed.append(max(each["accuracy"] for each in found))
    assert np.mean(claimed) < 0.62


def test_replicates_in_many_small_classes_do_not_flatter_the_kernel():
    rng, samples, y = np.random.default_rng(0), np.arange(360) // 3, np.arange(3120) % 40
    X = pd.DataFrame(rng.normal(size=(3120, 10)) + rng.normal(size=(40, 10))[y]).add_prefix("x")
    table = (X.iloc[samples] + 0.2 * rng.normal(size=(360, 10))).assign(y=y[samples], g=samples)
    auto, kernel, linear = (
        discrim.analyze(table, "y", groups="g", method=each, folds=2).model
        for each in ("auto", "kernel-fisher", "linear")
    )
    new, truth = X[120:], y[120:]
    assert auto.score(new, truth) > linear.score(new, truth) - 0.02
    assert kernel.predict_proba(new).max(axis=1).mean() < kernel.score(new, truth) + 0.05
