"""Tests, coefficients, metrics and selection against R, SciPy and scikit-learn."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as peer
from support import DATA, DATASETS, EXAMPLES, blob_table, blobs, close, read_json, reference

import discrim


@cache
def tables(name, **options):
    return discrim.analyze(
        EXAMPLES / f"{name}.csv", reference(name)[0]["class_column"], **options
    ).tables


def same(table, records, **names):
    for ours, theirs in names.items():
        np.testing.assert_allclose(
            table[ours], [record[theirs] for record in records], rtol=1e-8, atol=1e-300
        )


def matrix(table, layer, width):
    return table[layer].to_numpy().reshape(-1, width)


F_TEST = {"F": "F", "df1": "df1", "df2": "df2", "p_value": "p_value"}


@pytest.mark.parametrize("name", DATASETS)
def test_tables_match_r(name):
    expected, found = reference(name)[0], tables(name)
    canonical, axes = expected["canonical"], len(expected["classes"]) - 1
    close(matrix(found["group_statistics"], "mean", axes + 1).T, expected["means"])
    if "pooled_covariance" in expected:
        close(
            matrix(found["pooled"], "covariance", len(expected["variables"])),
            expected["pooled_covariance"],
        )
    same(found["univariate"], expected["univariate"], wilks="wilks", **F_TEST)
    same(
        found["manova"],
        [expected["manova"][test] for test in found["manova"]["test"]],
        statistic="statistic",
        **F_TEST,
    )
    same(found["pairwise"], expected["pairwise"], d2="d2", **F_TEST)
    same(
        found["box_m"],
        [expected["box_m"]],
        M="M",
        chi2="chi2",
        p_value_chi2="p_value_chi2",
        **F_TEST | {"p_value": "p_value_F"},
    )
    close(
        found["log_determinants"]["log_det"],
        [*expected["box_m"]["log_det_groups"], expected["log_det_pooled"]],
    )
    same(
        found["wilks"], canonical["wilks"], wilks="lambda", chi2="chi2", df="df", p_value="p_value"
    )
    close(found["eigenvalues"]["canonical_correlation"], canonical["correlations"])
    close(
        matrix(found["canonical_coefficients"], "raw", axes),
        [*canonical["raw_coefficients"], canonical["constants"]],
    )
    close(
        matrix(found["canonical_coefficients"], "standardized", axes)[:-1],
        canonical["standardized_coefficients"],
    )
    close(matrix(found["structure"], "correlation", axes), canonical["structure_within"])
    close(
        matrix(tables(name, priors="equal")["centroids"], "centroid", axes), canonical["centroids"]
    )


def test_sas_error_rates_for_iris():
    summary = tables("iris", method="quadratic", convention="sas")["summary"].row(0, named=True)
    close([1 - summary["training_accuracy"], 1 - summary["accuracy"]], [0.02, 4 / 150])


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


def test_box_m_other_branch_is_near_bartlett():
    """With one column c2 = 0, so the F form takes its second branch."""
    table = blob_table(90, 1)
    found = discrim.analyze(table, "y").tables["box_m"].row(0, named=True)
    bartlett = stats.bartlett(*(group["x0"] for _, group in table.groupby("y")))
    c1 = 1 - found["chi2"] / found["M"]
    close(found["M"] / (1 + c1), bartlett.statistic)
    close(found["df2"], 4 / c1**2)
    close(found["p_value"], bartlett.pvalue, 1e-3)


def test_mardia_against_its_definition_and_its_level():
    _, X, y = reference("iris")
    residuals = (X - X.groupby(y).transform("mean")).to_numpy()
    products = residuals @ np.linalg.inv(residuals.T @ residuals / 150) @ residuals.T
    found = tables("iris")["normality"]
    close(found["statistic"][:2], [(products**3).mean(), (np.diag(products) ** 2).mean()])
    close(found["chi2"][0], 150 * (products**3).mean() / 6)
    from discrim.estimators.inputs import as_rows
    from discrim.inference.assumptions import mardia

    rng = np.random.default_rng(0)
    runs = [mardia(as_rows(rng.normal(size=(90, 20)), np.arange(90) % 3)[0]) for _ in range(200)]
    assert abs(np.mean([run[3].z for run in runs])) < 0.2 < 1 < -np.mean([run[1].z for run in runs])
    assert np.mean([run[2].chi2 / run[2].df for run in runs]) == pytest.approx(1, abs=0.01)


def test_an_unsupported_test_says_why_and_the_rest_goes_on():
    result = discrim.analyze(DATA / "hard-cases" / "one-member-class.csv", "y")
    assert "vagrant" in str(result.skipped["box_m"]) and "manova" in result.tables
    wide = discrim.analyze(DATA / "hard-cases" / "wide.csv", "y")
    assert {"manova", "box_m", "normality", "wilks"} <= set(wide.skipped)
    assert wide.summary.validation == "kfold" and "eigenvalues" in wide.tables


def test_metrics_match_scikit_learn_and_scipy():
    X, y = blobs(200, gap=0.6)
    weights = np.random.default_rng(0).integers(1, 4, 200)
    held_out = discrim.cross_validate(discrim.LinearDiscriminant(), X, y, sample_weight=weights)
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


def test_weighted_tables_equal_repeated_rows():
    table = blob_table(60).assign(w=np.arange(60) % 4)
    weighted, repeated = (
        discrim.analyze(table, "y", weights="w"),
        discrim.analyze(table.loc[table.index.repeat(table["w"])], "y", exclude="w"),
    )
    for key, column in (
        ("manova", "p_value"),
        ("box_m", "M"),
        ("normality", "statistic"),
        ("confusion", "training"),
        ("group_statistics", "sd"),
    ):
        close(weighted.tables[key][column], repeated.tables[key][column])


@pytest.mark.parametrize("name", DATASETS)
def test_forward_selection_matches_klar(name):
    expected = reference(name)[0]["greedy_wilks"]["steps"]
    found = tables(name, stepwise=True, direction="forward", p_enter=0.2)
    assert found["stepwise"]["variable"].to_list() == [step["variable"] for step in expected]
    same(
        found["stepwise"], expected, wilks="wilks", F="F_to_enter", df2="df2", p_value="p_to_enter"
    )
    assert found["manova"]["descriptive"].all()


def wilks(X, y):
    within = (X - X.groupby(y).transform("mean")).to_numpy()
    total = (X - X.mean()).to_numpy()
    return np.linalg.det(within.T @ within) / np.linalg.det(total.T @ total)


@pytest.mark.parametrize("direction", ["both", "backward"])
def test_each_step_equals_the_determinants(direction):
    _, X, y = reference("sonar")
    X = X * 100
    selector = discrim.StepwiseSelector(direction, force=[59]).fit(X, y)
    inside = set(X.columns) if direction == "backward" else {X.columns[59]}
    for step in selector.steps_[1:]:
        before = wilks(X[sorted(inside)], y)
        inside ^= {step.variable}
        close(step.wilks, wilks(X[sorted(inside)], y))
        close(step.F, (max(before / step.wilks, step.wilks / before) - 1) * step.df2)
    assert "remove" in {step.action for step in selector.steps_}
    assert set(selector.get_feature_names_out()) == inside >= {X.columns[59]}


def test_tolerance_keeps_out_a_redundant_column():
    table = pd.read_csv(DATA / "hard-cases" / "redundant-total.csv").dropna()
    selector = discrim.StepwiseSelector(f_enter=0, f_remove=0).fit(
        table.drop(columns="y"), table["y"]
    )
    assert selector.support_.sum() == 4


def test_worked_steps_for_the_ten_points():
    case = read_json(DATA / "textbook_values.json")["ten_points"]
    steps = discrim.analyze(EXAMPLES / "ten_points.csv", "class", steps=True).tables["steps"]
    for scaling, expected in (
        ("W", case["w_with_scatter"]),
        ("W/n", case["w"]["computed"]),
        ("W/(n − k)", case["w_with_divisor_n_minus_2"]),
    ):
        close(steps.filter(step="direction", column=scaling)["value"], expected)
    close(
        steps.filter(step="thresholds", row="size-weighted", column="W/n")["value"],
        case["threshold"]["computed"],
    )
    close(
        steps.filter(**{"step": "inverse", "class": "W/n"})["value"],
        np.ravel(case["S_w_inverse"]["printed"]),
    )
    close(
        steps.filter(**{"step": "class_scatter", "class": "0"})["value"],
        np.ravel(case["scatter_0"]["printed"]),
    )
    drought = tables("drought", steps=True)["steps"].filter(step="thresholds", column="W")["value"]
    close(drought[2:], list(reference("drought")[0]["two_group"]["thresholds"].values()))
