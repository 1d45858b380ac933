"""The verdict, the advice, and the notices about rows that are not what they seem."""

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, blob_table, close

import discrim


def codes(result):
    return [each.code.removeprefix("notice.") for each in result.notices]


def rare_disease(gap=2.3, rows=1000, seed=0):
    ill = np.arange(rows) % 20 == 0
    X = np.random.default_rng(seed).normal(size=(rows, 2)) + np.outer(ill, [gap, 0])
    return pd.DataFrame(X).add_prefix("x").assign(y=np.where(ill, "ill", "well"))


ASKED = [{"costs": "ill:well=20"}, {"priors": "equal"}, {"balance": "undersample"}]


@pytest.mark.parametrize("options", ASKED, ids=str)
def test_a_useful_rule_is_judged_by_the_cost_that_was_asked_for(options):
    result = discrim.analyze(rare_disease(), "y", **options)
    summary = result.summary
    assert summary.accuracy < summary.baseline
    assert summary.beats_baseline
    close(summary.baseline_cost, 0.95 if "costs" in options else 0.5)
    assert "do not show" not in " ".join(result.text().split())


@pytest.mark.parametrize("options", ASKED[:2], ids=str)
def test_noise_seldom_beats_the_best_constant_answer(options):
    results = [discrim.analyze(rare_disease(0, 120, seed), "y", **options) for seed in range(100)]
    assert np.mean([each.summary.beats_baseline for each in results]) <= 0.08


def test_accuracy_and_predictive_values_at_the_priors_follow_bayes():
    result = discrim.analyze(blob_table(200, classes=2, gap=1.5), "y", priors=[0.05, 0.95])
    metrics = result.metrics["held_out"]
    found, passed = metrics.rates["recall"].values
    close(metrics.accuracy_at_priors, 0.05 * found + 0.95 * passed)
    close(metrics.precision_at_priors[0], 0.05 * found / (0.05 * found + 0.95 * (1 - passed)))
    assert f"would be about {metrics.accuracy_at_priors:.1%}" in " ".join(result.text().split())


@pytest.mark.parametrize(
    ("options", "advised"),
    [
        ({}, {"priors", "costs"}),
        ({"priors": "ill=0.01,well=0.99"}, {"costs"}),
        ({"priors": "ill=0.01,well=0.99", "costs": "ill:well=2"}, set()),
    ],
    ids=str,
)
def test_no_advice_names_an_option_that_is_in_force(options, advised):
    advice = str(discrim.analyze(rare_disease(0.5), "y", **options).notices[0])
    assert "Most samples of this class are misclassified" in advice
    assert {
        name for name in ("priors", "costs") if f"{name}=" in advice or f"`{name}`" in advice
    } == advised


def test_drift_is_noticed_and_sorting_is_not():
    walk = blob_table(200).assign(y=np.arange(200) // 100)
    alike = walk.assign(**{name: walk[name] + 5 * walk["x0"] for name in ("x1", "x2", "x3")})
    assert "drift" not in codes(discrim.analyze(alike.sort_values("x0"), "y"))
    walk.iloc[:, :4] = (walk.iloc[:, :4] - walk.iloc[:, :4].mean()).cumsum()
    assert "`groups`" in str(
        discrim.analyze(walk, "y").notices[codes(discrim.analyze(walk, "y")).index("drift")]
    )


@pytest.mark.parametrize("options", [{}, {"balance": "smote"}, {"stepwise": True}], ids=str)
@pytest.mark.parametrize("shape", [(150, 4), (40, 100)])
def test_predict_says_when_rows_look_like_its_training_rows(shape, options):
    table = blob_table(2 * shape[0], shape[1])
    model = discrim.analyze(table[::2], "y", **options).model
    seen, new = (discrim.predict(model, rows) for rows in (table[::2].sample(frac=1), table[1::2]))
    assert ("seen_rows" in codes(seen), "seen_rows" in codes(new)) == (True, False)
    assert "(Test set)" not in new.text(full=True)


def flagged_share(result, new):
    return (discrim.predict(result.model, new).predictions["typicality"] < 0.001).mean()


@pytest.mark.parametrize(
    ("rows", "columns", "options"),
    [
        (60, 200, {"stepwise": True}),
        (250, 24, {"stepwise": True}),
        (150, 10, {"balance": "smote"}),
        (200, 6, {"balance": "smote", "method": "quadratic"}),
    ],
    ids=str,
)
def test_ordinary_new_rows_are_seldom_atypical(rows, columns, options):
    shares = []
    for seed in range(6):
        y = np.arange(rows + 2000) % (10 if "balance" in options else 2) == 0
        X = np.random.default_rng(seed).normal(size=(len(y), columns))
        X[:, :2] += 1.5 * y[:, None]
        table = pd.DataFrame(X).add_prefix("x").assign(y=y)
        shares.append(
            flagged_share(
                discrim.analyze(table[:rows], "y", validate="none", **options), table[rows:]
            )
        )
    assert np.mean(shares) < 0.01


@pytest.mark.parametrize("kind", ["skewed", "heavy", "rare"])
def test_rows_that_are_not_normal_are_still_ordinary(kind):
    table, rng = blob_table(4500, 8), np.random.default_rng(0)
    if kind == "skewed":
        table.iloc[:, :8] = np.exp(table.iloc[:, :8] / 2)
    elif kind == "heavy":
        table.iloc[:, :8] = rng.standard_t(4, (4500, 8))
    else:
        table["x0"] = 10.0 * (rng.random(4500) < 0.02)
    result = discrim.analyze(table[:500], "y")
    assert flagged_share(result, table[500:]) < 0.01
    assert flagged_share(result, table[500:600].drop(columns="y") * 100) > 0.95


@pytest.mark.parametrize("options", [{"stepwise": True}, {"balance": "smote"}], ids=str)
def test_an_iris_in_millimetres_is_still_flagged(options):
    iris = pd.read_csv(EXAMPLES / "iris.csv")[20:]
    assert flagged_share(discrim.analyze(iris, "Species", **options), iris.iloc[::20, :4] * 10) == 1


def test_wide_noise_is_plotted_as_it_scores_when_held_out(tmp_path):
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    for shift, separated in ((0.0, False), (0.6, True)):
        X = rng.normal(size=(60, 300)) + shift * rng.normal(size=(3, 300))[y]
        result = discrim.analyze(pd.DataFrame(X).assign(y=y), "y")
        clouds = [
            line.get_xydata()
            for line in result.figures()["scores"].axes[0].lines
            if len(line.get_xdata()) == 20
        ]
        within = np.mean([cloud.var(axis=0).sum() for cloud in clouds])
        assert (np.vstack(clouds).var(axis=0).sum() > 2 * within) == separated
    result.save(tmp_path / "r.html")
    assert "score in validation" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_costly_mistake_that_was_never_made_does_not_sink_a_good_rule():
    options = {"validate": "holdout", "priors": "equal", "costs": "virginica:versicolor=10"}
    assert discrim.analyze(EXAMPLES / "iris.csv", "Species", **options).summary.beats_baseline
