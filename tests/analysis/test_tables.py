"""Tests, coefficients, metrics and selection against R, SciPy and scikit-learn."""

import numpy as np
import pytest
from support import DATA, DATASETS, EXAMPLES, blob_table, close, read_json, reference, same, tables

import discrim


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


def test_an_unsupported_test_says_why_and_the_rest_goes_on():
    result = discrim.analyze(DATA / "hard-cases" / "one-member-class.csv", "y")
    assert "vagrant" in str(result.skipped["box_m"]) and "manova" in result.tables
    wide = discrim.analyze(DATA / "hard-cases" / "wide.csv", "y")
    assert {"manova", "box_m", "normality", "wilks"} <= set(wide.skipped)
    assert wide.summary.validation == "kfold" and "eigenvalues" in wide.tables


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
