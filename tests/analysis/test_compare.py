"""`compare`: every method on the same folds, and the one that it recommends."""

import shlex

import numpy as np
import pandas as pd
from sklearn.datasets import make_circles
from support import EXAMPLES, blob_table, close

import discrim
from discrim.methods import METHODS


def test_compare_recommends_the_simplest_good_method():
    result = discrim.compare(EXAMPLES / "iris.csv", "Species")
    table = result.tables["comparison"]
    assert result.summary.method == "linear" and table["accuracy"].count() == 13
    alone = discrim.analyze(EXAMPLES / "iris.csv", "Species", method="quadratic", folds=10)
    close(table.filter(method="quadratic")["accuracy"], alone.summary.accuracy)
    assert result.tables["disagreements"].height == result.summary.disagreements > 0
    X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    assert discrim.compare({"a": X[:, 0], "b": X[:, 1], "y": y}, "y").summary.method == "quadratic"


def test_compare_says_why_a_method_cannot_be_fitted():
    result = discrim.compare(blob_table(36, 14), "y")
    assert result.tables["comparison"].filter(method="quadratic")["accuracy"].to_list() == [None]
    assert "Not available: Quadratic. Class 'c0' is too small" in result.text()


def test_compare_agrees_with_auto_under_the_same_options(cli):
    table = blob_table(150, gap=0.6)
    table.loc[::3, "x0"] = None
    table.to_csv("t.csv", index=False)
    options = {"priors": "equal", "costs": "c0:c1=4", "transform": "ranks", "select": 3, "folds": 3}
    compared = discrim.compare("t.csv", "y", **options)
    alone = discrim.analyze("t.csv", "y", method="auto", **options)
    assert compared.summary.method == alone.model.choice_["method"]
    for name in ("accuracy", "accuracy_low", "expected_cost", "beats_baseline"):
        assert getattr(compared.summary, name) == getattr(alone.summary, name)
    lines = [line for line in compared.text().splitlines() if "discrim analyze" in line]
    assert f"{alone.summary.accuracy:.1%}" in cli(*shlex.split(lines[0])[1:])


def test_references_get_the_steps_and_are_never_recommended():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(150, 2)), columns=["a", "b"])
    table["y"] = table["a"] + table["b"] > 0

    def logistic_accuracy(select):
        comparison = discrim.compare(table, "y", folds=3, select=select).tables["comparison"]
        return comparison.filter(method="logistic")["accuracy"][0]

    assert logistic_accuracy(select=2) > logistic_accuracy(select=1) + 0.1
    table["y"] = table["a"].abs() > 1
    assert discrim.compare(table, "y", folds=3).summary.method in METHODS


def test_a_perfect_score_has_intervals_and_no_standard_errors():
    table = discrim.compare(blob_table(60, gap=9), "y", folds=3).tables["comparison"]
    assert table["accuracy"][0] == table["auc"][0] == 1
    assert table.select("accuracy_low", "auc_low").max_horizontal().max() < 0.999
    assert not [column for column in table.columns if column.endswith("_se")]


def test_noise_seldom_beats_the_baseline():
    rng = np.random.default_rng(0)
    summaries = []
    for _ in range(20):
        table = pd.DataFrame(rng.normal(size=(40, 3)), columns=list("abc")).assign(y=[0, 1] * 20)
        summaries.append(discrim.compare(table, "y", folds=3).summary)
    assert sum(summary.beats_baseline for summary in summaries) <= 1
    assert abs(np.mean([summary.accuracy for summary in summaries]) - 0.5) < 0.05
