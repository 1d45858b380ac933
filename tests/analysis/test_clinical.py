"""The two-class tables, and cut-offs. The outside figures are R's, by MASS's lda, lm and glm."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import roc_curve
from support import EXAMPLES, blob_table, close

import discrim

pytestmark = pytest.mark.filterwarnings("ignore::discrim.DiscrimWarning")


@pytest.fixture(scope="module")
def irises():
    table = pd.read_csv(EXAMPLES / "iris.csv")[50:].drop(columns="Petal.Width")
    return discrim.analyze(table, "Species", positive="virginica").tables


def test_log_odds_agree_with_r(irises):
    table = irises["log_odds"]
    close(table["coefficient"], [-4.7363015009, -1.12573566432, 9.6309336416, -14.3575276191])
    close(
        np.log(table["p_value"][:3]), np.log([1.13808286727e-05, 0.401280231496, 6.91874601994e-21])
    )
    close(table["odds_ratio_low"][:3], np.exp(table["low"][:3]))


def test_calibration_and_net_benefit_agree_with_r(irises):
    found = irises["calibration"].row(0, named=True)
    ends = ("", "_low", "_high")
    close(
        [found[f"slope{end}"] for end in ends], [1.03940580405, 0.54455463526, 1.53425697284], 1e-6
    )
    close(
        [found[f"intercept{end}"] for end in ends],
        [0.0149604521, -0.8429792402, 0.8729001444],
        1e-6,
    )
    close(found["brier"], 0.0488976959189)
    close(irises["decision_curve"]["net_benefit"][[9, 49, 79]], [0.488888888889, 0.42, 0.38])
    bins = irises["calibration_curve"]
    close([bins["n"].sum(), bins["n"].dot(bins["observed"])], [100, 50])


@pytest.mark.parametrize(
    "options", [{}, {"shrinkage": 0.4}, {"robust": True}, {"method": "pls"}], ids=str
)
def test_the_formula_gives_the_posterior(options):
    table = blob_table(classes=2)
    result = discrim.analyze(table, "y", priors="c0=0.1,c1=0.9", **options)
    *slopes, constant = result.tables["log_odds"]["coefficient"]
    close(expit(table.drop(columns="y") @ slopes + constant), result.predictions["posterior_c0"])
    assert bool(result.tables["log_odds"]["low"].count()) == (not options)
    close(result.tables["calibration"]["prevalence"], [0.1])


def test_counts_calibrate_as_their_rows_do():
    table = blob_table(40, 2, 2, gap=0.5).assign(n=[1, 2, 3, 4] * 10)
    written = table.loc[table.index.repeat(table["n"])].drop(columns="n")
    counted = discrim.analyze(table, "y", weights="n", independent_rows=True).tables
    repeated = discrim.analyze(written, "y", independent_rows=True).tables
    for key in ("calibration", "log_odds", "likelihood_ratios"):
        ours, theirs = (
            each[key].select("^.*(low|high)$").drop_nulls() for each in (counted, repeated)
        )
        close(ours, theirs.to_numpy(), 1e-6)


def test_classes_far_apart_have_no_slope_and_an_infinite_ratio():
    result = discrim.analyze(blob_table(60, 3, 2, gap=30), "y", positive="c1")
    assert result.tables["calibration"]["slope"][0] is None
    assert result.tables["likelihood_ratios"]["value"].to_list() == [np.inf, 0, np.inf, 0]
    assert "slope cannot be estimated" in " ".join(result.text(full=True).split())


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "density", "density": "neighbors"}, {"balance": "easy-ensemble"}],
    ids=str,
)
def test_a_cutoff_decides_in_the_report_the_file_and_a_refit(options, tmp_path):
    table = blob_table(classes=2, gap=0.4)
    X = table.drop(columns="y")
    result = discrim.analyze(table, "y", cutoff=0.2, positive="c0", **options)
    expected = np.where(result.predictions["posterior_c0"] >= 0.2 - 1e-12, "c0", "c1")
    assert (expected != np.where(result.predictions["posterior_c0"] > 0.5, "c0", "c1")).any()
    discrim.save(result.model, tmp_path / "m.json")
    loaded = discrim.load(tmp_path / "m.json")
    for found in (
        result.predictions["predicted"],
        loaded.predict(X),
        clone(loaded).fit(X, table["y"]).predict(X),
    ):
        assert list(found) == list(expected)


def youden(posteriors, positive):
    fpr, tpr, cuts = roc_curve(positive, posteriors, drop_intermediate=False)
    best = (tpr - fpr).round(12).argmax()
    return cuts[best : best + 2].mean()


def test_youden_s_cutoff_is_chosen_without_the_held_out_row():
    table = blob_table(40, 2, 2, gap=0.6)
    result = discrim.analyze(table, "y", cutoff="youden", positive="c0", validate="loo")
    X, y = table.drop(columns="y"), table["y"]
    close(
        result.tables["cutoff"]["posterior"],
        [youden(result.predictions["posterior_c0"], y == "c0")],
    )
    expected, priors = [], y.value_counts(normalize=True).to_dict()
    for row in range(40):
        fitted = discrim.LinearDiscriminant(priors=priors).fit(X.drop(row), y.drop(row))
        posteriors = fitted.predict_proba(X)[:, 0]
        cut = youden(np.delete(posteriors, row), y.drop(row) == "c0")
        expected.append("c0" if posteriors[row] >= cut else "c1")
    assert result.predictions["validated"].to_list() == expected
    close(result.summary.expected_cost, 1 - result.metrics["held_out"].balanced_accuracy)


def test_test_rows_take_the_training_cutoff_and_head_the_misclassified():
    table = blob_table(6000, 2, 2, gap=0.3)
    result = discrim.analyze(table[:5800], "y", test=table[5800:], positive="c1")
    trained, tested = result.tables["roc"].filter(**{"class": "c1"}).to_dicts()
    called = result.predictions["posterior_c1"][5800:].to_numpy() >= trained["youden_cutoff"]
    assert tested["youden_cutoff"] == trained["youden_cutoff"]
    close(tested["youden_tpr"], called[table["y"][5800:] == "c1"].mean())
    errors = round(200 * (1 - result.summary.accuracy))
    assert result.tables["misclassified"]["role"][: errors + 1].to_list() == [
        *["test"] * errors,
        "train",
    ]


@pytest.mark.parametrize(
    ("classes", "options", "code"),
    [
        (3, {}, "two_classes_only"),
        (2, {"method": "fisher"}, "option_not_for_method"),
        (2, {"costs": ["c0:c1=2"]}, "options_conflict"),
    ],
)
def test_a_cutoff_that_cannot_be_used_is_refused(classes, options, code):
    with pytest.raises(discrim.DiscrimError) as raised:
        discrim.analyze(blob_table(classes=classes), "y", cutoff=0.3, **options)
    assert raised.value.message.code == f"error.{code}"


def test_naming_the_positive_class_draws_the_curves():
    table = blob_table(classes=2, gap=0.5)
    assert "calibration" not in discrim.analyze(table, "y").figures()
    result = discrim.analyze(table, "y", positive="c1")
    plot, benefit = result.figures()["calibration"].axes
    close(plot.lines[1].get_ydata(), result.tables["calibration_curve"]["observed"])
    close(benefit.lines[0].get_ydata(), result.tables["decision_curve"]["net_benefit"])
