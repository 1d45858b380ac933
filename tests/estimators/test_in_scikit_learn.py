"""What other scikit-learn code relies on, beyond `check_estimator`."""

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC
from support import blobs, close

import discrim
from discrim import LinearDiscriminant, cross_validate


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("options", [{}, {"priors": "equal", "shrinkage": 0.3}], ids=str)
def test_the_coefficients_give_the_decision_function_from_any_origin(classes, options):
    X, y = blobs(classes=classes)
    model, moved = (LinearDiscriminant(**options).fit(X + shift, y) for shift in (0, 1000))
    close(moved.coef_, model.coef_)
    close(
        moved.decision_function(X + 1000), ((X + 1000) @ moved.coef_.T + moved.intercept_).squeeze()
    )


def test_recursive_elimination_keeps_scikit_learns_columns():
    X, y = load_wine(return_X_y=True)
    ours, theirs = (
        RFE(each, n_features_to_select=4).fit(X, y).ranking_
        for each in (LinearDiscriminant(), LinearDiscriminantAnalysis())
    )
    assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize(
    "rule",
    [
        LinearDiscriminant(),
        discrim.QuadraticDiscriminant(),
        discrim.FisherDiscriminant(),
        discrim.DistanceDiscriminant(),
    ],
    ids=str,
)
def test_boosting(rule):
    X, y = blobs(300, gap=1.0)
    boosted = AdaBoostClassifier(rule, n_estimators=10, random_state=0).fit(X, y)
    assert len(boosted.estimators_) > 1
    assert (boosted.estimators_[0].predict(X) == clone(rule).fit(X, y).predict(X)).all()


def test_weights_reach_every_step_of_a_pipeline():
    X, y = blobs()
    weighted = {"cv": 3, "sample_weight": np.random.default_rng(0).uniform(1, 9, 120)}
    steps = [StandardScaler(), Normalizer(), LogisticRegression()]
    expected = cross_validate(make_pipeline(*steps), X, y, **weighted).posterior
    nested = make_pipeline(make_pipeline(*steps[:2]), make_pipeline("passthrough", steps[2]))
    close(cross_validate(nested, X, y, **weighted).posterior, expected)
    with sklearn.config_context(enable_metadata_routing=True):
        for step in steps[::2]:
            step.set_fit_request(sample_weight=True)
        close(cross_validate(make_pipeline(*steps), X, y, **weighted).posterior, expected)


@pytest.mark.parametrize("classes", [3, 4])
def test_one_against_one_scores(classes):
    X, y = blobs(classes=classes)
    pairs, plain = (
        cross_validate(make_pipeline(SVC(decision_function_shape=shape)), X, y, 3)
        for shape in ("ovo", "ovr")
    )
    close(pairs.scores, plain.scores)


@pytest.mark.parametrize(
    "name", [f"{rule}Discriminant" for rule in ("Linear", "Quadratic", "Distance", "Fisher")]
)
@pytest.mark.parametrize("first_labels", [[0, 0, 0, 0], [0, 1]], ids=str)
def test_batches_that_make_no_rule_yet_leave_its_attributes_absent(name, first_labels):
    X, y = blobs()
    model = getattr(discrim, name)().partial_fit(X[: len(first_labels)], first_labels)
    with pytest.raises(discrim.DiscrimError):
        model.predict(X)
    present = [attribute for attribute in dir(model) if hasattr(model, attribute)]
    assert "classes_" in present
    assert "means_" not in present
    assert name in model._repr_html_()
    assert hasattr(model.partial_fit(X, y), "means_")
