"""`compare` with the user's own candidates."""

import pickle
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_circles
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from support import DATA, EXAMPLES, close, read_json

import discrim
from discrim import DiscrimError

WINE = EXAMPLES / "wine.csv"
R = read_json(DATA / "expected" / "paired.json")


def two_classes(n=120, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3 == 0
    table = pd.DataFrame(rng.normal(size=(n, 3)) + y[:, None], columns=list("abc"))
    return table.assign(y=np.where(y, "ill", "well"))


def test_sonar_on_test_rows_gives_rs_tests():
    sonar = pd.read_csv(EXAMPLES / "sonar.csv")
    first_ten = list(sonar.columns[:10])
    candidates = {"A": {"shrinkage": 0}, "B": {"predictors": first_ten}}
    result = discrim.compare(sonar[::2], "Class", test=sonar[1::2], candidates=candidates)
    (pair,) = result.tables["paired"].to_dicts()
    assert (pair["test"], pair["only_first"], pair["only_second"]) == ("mcnemar", 23, 16)
    close(pair["p_value"], R["mcnemar"]["p_exact"])
    close([pair["auc_statistic"], pair["auc_p_value"]], [R["delong"]["z"], R["delong"]["p"]])
    close(result.tables["comparison"]["auc"], [R["delong"]["auc_a"], R["delong"]["auc_b"]])


def test_each_candidate_has_the_figures_of_its_own_analysis():
    candidates = {"PCA-Fisher": {"method": "fisher", "pca": 2}, "Few": {"select": 2}}
    common = {"folds": 5, "repeats": 2, "transform": "log"}
    result = discrim.compare(WINE, "class", candidates=candidates, **common)
    table = result.tables["comparison"]
    for row, options in zip(table.to_dicts(), candidates.values(), strict=True):
        alone = discrim.analyze(WINE, "class", **options, **common).summary
        close(
            [row["accuracy"], row["training_accuracy"]], [alone.accuracy, alone.training_accuracy]
        )
    (pair,) = result.tables["paired"].to_dicts()
    assert (pair["test"], pair["df"]) == ("corrected_t", 9)
    close(pair["difference"], table["accuracy"][0] - table["accuracy"][1])
    assert result.summary.accuracy == table["accuracy"][0]


def test_the_printed_command_repeats_the_comparison(cli):
    typed = ["费歇：fisher --pca=2", "--stepwise --cost 1:2=4", "quadratic"]
    result = discrim.compare(WINE, "class", candidates=typed, folds=3)
    assert result.tables["comparison"]["method"].to_list() == ["费歇", typed[1], "quadratic"]
    command = shlex.split(result.tables["settings"]["command"][0])
    cli(*command[1:], "--out", "again.json")
    again = read_json("again.json")["tables"]["comparison"]
    assert again == result.tables["comparison"].to_dicts()


@pytest.mark.parametrize(
    "classifier",
    [
        GaussianNB(),
        SVC(class_weight={"ill": 3}),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.8),
        make_pipeline(make_column_transformer(("passthrough", ["b"])), LogisticRegression()),
    ],
)
def test_any_classifier_keeps_its_own_answers_and_ranking(classifier):
    train, test = two_classes(), two_classes(seed=1)
    result = discrim.compare(train, "y", test=test, candidates={"mine": classifier})
    assert not hasattr(classifier, "classes_")
    mine, linear = result.tables["comparison"].to_dicts()
    assert linear["method"] == "linear"
    X = test.drop(columns="y")
    classifier.fit(train.drop(columns="y"), train["y"])
    close(mine["accuracy"], (classifier.predict(X) == test["y"]).mean())
    is_svm = isinstance(classifier, SVC)
    scores = classifier.decision_function(X) if is_svm else classifier.predict_proba(X)[:, 1]
    close(mine["auc"], roc_auc_score(test["y"] == "well", scores))
    assert pickle.loads(pickle.dumps(result)).text("zh", full=True)


def test_the_references_are_tuned():
    X, y = make_circles(300, noise=0.1, factor=0.5, random_state=0)
    table = {"a": X[:, 0], "b": 1000 * X[:, 1], "y": y}
    names = ["logistic", "svm", "forest", "tree"]
    result = discrim.compare(table, "y", validate="holdout", candidates=names)
    comparison = result.tables["comparison"]
    assert comparison["accuracy"][0] < 0.7 < 0.85 < comparison["accuracy"][1:].min()
    assert comparison["tuned"].null_count() == 0
    assert "“Logistic regression” is significantly less accurate than “Support vector" in " ".join(
        result.text().split()
    )


@pytest.mark.parametrize("cutoff", [0.2, "youden"])
def test_a_cutoff_is_honoured(cutoff):
    options = {"cutoff": cutoff, "positive": "ill", "folds": 3}
    alone = discrim.analyze(two_classes(), "y", **options)
    result = discrim.compare(two_classes(), "y", **options)
    linear = result.tables["comparison"].filter(method="linear").row(0, named=True)
    close(linear["sensitivity"], alone.metrics["held_out"].rates["recall"].values[0])
    close(linear["expected_cost"], alone.summary.expected_cost)
    assert result.skipped["fisher"].code == "error.cutoff_needs_posteriors"


def test_test_rows_in_groups_are_tested_between_groups():
    table = two_classes(180).assign(site=np.arange(180) // 6)
    candidates = {"all": {}, "one": {"predictors": "a"}}
    result = discrim.compare(table, "y", groups="site", validate="holdout", candidates=candidates)
    (pair,) = result.tables["paired"].to_dicts()
    assert pair["test"] == pair["auc_test"] == "clustered_t" and pair["df"] == 8


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"candidates": ["fisher", "fisher"]}, "Two of"),
        ({"candidates": "x: --method nope"}, "'x' cannot.*svm"),
        ({"candidates": "x: --folds 3"}, "same for all"),
        ({"candidates": "x: --pcaa 3"}, "Did you mean: pca"),
        ({"candidates": "svm --shrinkage 0.1"}, "svm method cannot use"),
        ({"candidates": "fisher linear"}, "a method's name or options"),
        ({"candidates": "x: --predictors y"}, "not one of the"),
        ({"candidates": {"actual": {}}}, "column in the results"),
        ({"candidates": {"x": SVC}}, "neither options nor"),
        ({"candidates": {"x": LinearRegression()}}, "'x' cannot be compared"),
        ({"candidates": ["linear", "fisher"], "cutoff": 0.3}, "'fisher' cannot be compared"),
        ({"test": [two_classes(seed=1), two_classes(seed=2)]}, "only one test set"),
        ({"test": two_classes(seed=1), "folds": 5}, "not both"),
    ],
)
def test_what_cannot_be_compared_is_refused(options, words):
    with pytest.raises(DiscrimError, match=words):
        discrim.compare(two_classes(), "y", **options)
