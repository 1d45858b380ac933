"""The rules against R's MASS and klaR, and against the figures that textbooks print."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from support import DATA, DATASETS, EXAMPLES, close, read_json, reference

from discrim import (
    DistanceDiscriminant,
    FisherDiscriminant,
    LinearDiscriminant,
    QuadraticDiscriminant,
)

PRIORS = {"proportional": None, "equal": "equal"}
TEXTBOOK = read_json(DATA / "textbook_values.json")


def as_printed(actual, figure):
    tolerance = {"atol": figure.get("atol", 0), "rtol": figure.get("rtol", 0)}
    np.testing.assert_allclose(actual, figure["printed"], **tolerance)


@pytest.mark.parametrize("priors", PRIORS)
@pytest.mark.parametrize("name", DATASETS)
def test_linear_and_quadratic_match_mass(name, priors):
    expected, X, y = reference(name)
    linear, quadratic = (
        kind(PRIORS[priors]).fit(X, y) for kind in (LinearDiscriminant, QuadraticDiscriminant)
    )
    for model, found in ((linear, expected["lda"][priors]), (quadratic, expected["qda"][priors])):
        close(model.predict_proba(X), found["posterior"])
        assert model.predict(X).tolist() == found["class"]
    found, functions = expected["lda"][priors], expected["classification_functions"]
    close(linear.scalings_, found["scaling"])
    close(linear.transform(X), found["scores"])
    close(linear.explained_variance_ratio_, found["proportion_of_trace"])
    close(linear.classification_functions()[0], functions["coefficients"])
    close(linear.classification_functions()[1], functions[f"constants_{priors}"])


@pytest.mark.parametrize("covariance", ["pooled", "separate"])
@pytest.mark.parametrize("name", DATASETS)
def test_distances_match_r(name, covariance):
    expected, X, y = reference(name)
    model = DistanceDiscriminant(covariance).fit(X, y)
    close(model.distances(X), expected["distance"][covariance]["d2"])
    assert model.predict(X).tolist() == expected["distance"][covariance]["class"]


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_euclidean_distance(unit):
    _, X, y = reference("wine")
    means = X.groupby(y).mean().to_numpy()
    distances = np.square(X.to_numpy()[:, None] - means).sum(axis=2)
    model = DistanceDiscriminant("identity").fit(X * unit, y)
    close(model.distances(X * unit) / unit**2, distances)
    assert (model.predict(X * unit) == model.classes_[distances.argmin(axis=1)]).all()


@pytest.mark.parametrize("name", DATASETS)
def test_fisher_axes_and_pooling_match_r(name):
    expected, X, y = reference(name)
    fisher, canonical = FisherDiscriminant().fit(X, y), expected["canonical"]
    close(fisher.eigenvalues_, canonical["eigenvalues"])
    close(fisher.cumulative_power_, canonical["cumulative"])
    close(fisher.centroids_, canonical["centroids"])
    close(fisher.within_scatter_ + fisher.between_scatter_, np.cov(X.T) * (len(X) - 1))
    equal = FisherDiscriminant(weighting="equal").fit(X, y)
    close(equal.scalings_, expected["lda"]["equal"]["scaling"])
    if "first_axis_only" in expected["lda"]["equal"]:
        one_axis = FisherDiscriminant(1, weighting="equal").fit(X, y)
        assert one_axis.predict(X).tolist() == expected["lda"]["equal"]["first_axis_only"]["class"]
    close(
        QuadraticDiscriminant(pooling=0.25).fit(X, y).predict_proba(X),
        expected["rda"][1]["posterior"],
    )


def test_fisher_share_and_separate_spread():
    _, X, y = reference("wine")
    assert FisherDiscriminant(0.6).fit(X, y).transform(X).shape[1] == 1
    model = FisherDiscriminant(0.7, spread="separate").fit(X, y)
    scores = model.transform(X)
    assert scores.shape[1] == 2
    close(model.distances(X), DistanceDiscriminant("separate").fit(scores, y).distances(scores))


@pytest.mark.parametrize(
    ("threshold", "key"),
    [
        ("midpoint", "midpoint"),
        ("size-weighted", "size_weighted"),
        ("spread-weighted", "sd_weighted"),
        ("prior", "prior_adjusted"),
    ],
)
@pytest.mark.parametrize("name", ["drought", "sonar"])
def test_two_class_thresholds(name, threshold, key):
    expected, X, y = reference(name)
    found, model = expected["two_group"], FisherDiscriminant(threshold=threshold).fit(X, y)
    assert model.predict(X).tolist() == found["class"][key]
    share = (model.threshold_ - model.centroids_[1, 0]) / -np.diff(model.centroids_[:, 0])[0]
    first, second = found["projected_means"]
    close(second + share * (first - second), found["thresholds"][key])


def test_insects():
    case = TEXTBOOK["insect"]
    means = dict(zip(case["classes"], case["means"], strict=True))
    linear = LinearDiscriminant.from_parameters(means, case["common_covariance"])
    distance = DistanceDiscriminant.from_parameters(means, case["separate_covariances"])
    quadratic = QuadraticDiscriminant.from_parameters(means, case["separate_covariances"])
    as_printed(linear.textbook_function(case["x"]), case["W_linear"])
    as_printed(distance.textbook_function(case["x"]), case["W_quadratic"])
    close(quadratic.textbook_function(case["x"]), case["W_quadratic_with_log_determinant"])
    close(-linear.coef_[0], case["coefficients"])
    assert linear.predict(case["x"]).tolist() == case["class_linear"]
    assert distance.predict(case["x"]).tolist() == case["class_quadratic"]
    assert linear.predict([[7, 5.5]])[0] == case["classes"][0], "a tie goes to the first class"


@pytest.mark.parametrize(("name", "priors"), [("iris", "equal"), ("drought", None)])
def test_printed_fits(name, priors):
    _, X, y = reference(name)
    case, model = TEXTBOOK[name], LinearDiscriminant(priors).fit(X, y)
    signs = np.sign(model.scalings_[0] * np.array(case["coefficients"]["printed"])[0])
    as_printed(model.means_, case["means"])
    as_printed(model.scalings_ * signs, case["coefficients"])
    as_printed(model.predict_proba(X), case["posterior"])
    as_printed(pd.crosstab(y, model.predict(X)), case["confusion"])
    as_printed(np.flatnonzero(model.predict(X) != y) + 1, case["misclassified_rows"])
    if "scores" in case:
        as_printed(model.transform(X) * signs, case["scores"])


def test_wine_functions():
    case, table = TEXTBOOK["wine"], pd.read_csv(EXAMPLES / "wine_zh.csv")
    X, y = table[case["columns"][1:]], table["种类"]
    model = LinearDiscriminant().fit(X, y)
    slopes, constants = model.classification_functions()
    order = [list(model.classes_).index(label) for label in case["classes"]]
    close(np.column_stack([constants, slopes])[order], case["all_rows_divisor_n_minus_k"])
    assert (model.predict(X) == y).sum() == case["correct_of_178"]["all_rows"]


@pytest.mark.parametrize("priors", PRIORS)
def test_provinces_from_moments(priors):
    given, expected = (
        read_json(EXAMPLES / "provinces_moments.json"),
        read_json(DATA / "expected" / "provinces.json"),
    )
    known, parameters = expected["known_row"], (given["means"], given["covariances"])
    for kind, key in (
        (LinearDiscriminant, "lda_posterior"),
        (QuadraticDiscriminant, "qda_posterior"),
    ):
        model = kind.from_parameters(*parameters, counts=given["counts"], priors=PRIORS[priors])
        close(model.predict_proba([known["x"]])[0], known[key][priors])
    close(
        DistanceDiscriminant.from_parameters(*parameters).distances([known["x"]])[0],
        known["d2_separate"],
    )
    linear = LinearDiscriminant.from_parameters(*parameters, counts=given["counts"])
    as_printed(-linear.scalings_, TEXTBOOK["provinces"]["coefficients"])


def test_costs_choose_the_least_expected_cost():
    _, X, y = reference("iris")
    costs = np.array([[0, 1, 1], [1, 0, 1], [1, 50, 0]])
    model = LinearDiscriminant(costs={"virginica": {"versicolor": 50}}).fit(X, y)
    plain = LinearDiscriminant().fit(X, y)
    close(model.predict_proba(X), plain.predict_proba(X))
    assert (
        model.predict(X) == model.classes_[(plain.predict_proba(X) @ costs).argmin(axis=1)]
    ).all()
    assert (model.predict(X) != plain.predict(X)).any()


def test_theoretical_errors():
    model = LinearDiscriminant.from_parameters(
        {"a": [0], "b": [2]}, [[1]], priors=[0.8, 0.2], costs=[[0, 1], [3, 0]]
    )
    cut = 1 + np.log(0.8 / (0.2 * 3)) / 2
    found = model.theoretical_errors()
    close([found.second_given_first, found.first_given_second], [norm.sf(cut), norm.cdf(cut - 2)])
    close(found.expected_cost, 0.8 * norm.sf(cut) + 0.6 * norm.cdf(cut - 2))
    assert model.predict([[cut - 1e-6], [cut + 1e-6]]).tolist() == ["a", "b"]


def test_log_posteriors_and_generalized_distances():
    _, X, y = reference("iris")
    for model in (LinearDiscriminant().fit(X, y), QuadraticDiscriminant().fit(X, y)):
        logs, distances = model.predict_log_proba(X * 100), model.generalized_distances(X * 100)
        assert np.isfinite(logs).all() and logs.min() < -5000
        close(logs - logs[:, :1], -(distances - distances[:, :1]) / 2, 1e-7)
    squares, slopes, constants = model.classification_functions()
    rows = X.to_numpy()
    close(
        np.einsum("ni,kij,nj->nk", rows, squares, rows) + rows @ slopes.T + constants,
        -model.generalized_distances(X) / 2,
    )
