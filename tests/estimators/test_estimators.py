"""The estimators in pipelines and searches, their refusals, and their seeds."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from support import blobs, close, reference

import discrim
from discrim import DiscrimError, LinearDiscriminant


def test_pipelines_searches_and_frames_out():
    _, X, y = reference("wine")
    pipeline = make_pipeline(
        discrim.StepwiseSelector(), discrim.FisherDiscriminant(), LinearDiscriminant()
    )
    search = GridSearchCV(
        pipeline.set_output(transform="pandas"), {"fisherdiscriminant__n_components": [1, 2]}
    ).fit(X, y)
    assert search.best_params_ == {"fisherdiscriminant__n_components": 2}
    scores = pickle.loads(pickle.dumps(search.best_estimator_))[:-1].transform(X)
    assert list(scores.columns) == ["fisherdiscriminant0", "fisherdiscriminant1"]


X, y = blobs()


@pytest.mark.parametrize(
    ("model", "labels", "cause"),
    [
        (LinearDiscriminant(), np.zeros(120), "only one class"),
        (LinearDiscriminant(), np.arange(120) % 110, "110 different values in 120 samples"),
        (LinearDiscriminant(), np.where(y, y, np.nan), "NaN"),
        (LinearDiscriminant(), ["a", "b", None] * 40, "None"),
        (LinearDiscriminant(), ["a", "b", np.nan] * 40, "NaN"),
        (LinearDiscriminant(priors=[0.5, 0.3, 0.3]), y, r"sum to 1\.1"),
        (LinearDiscriminant(priors={0: 0.5, 1: 0.3, 9: 0.2}), y, "'9', which is not a class"),
        (LinearDiscriminant(priors={0: 0.5, 1: 0.5}), y, "Add one for: 2"),
        (LinearDiscriminant(costs={0: {"z": 3}}), y, "'z', which is not a class"),
        (LinearDiscriminant(costs=-np.ones((3, 3))), y, "negative"),
        (LinearDiscriminant(shrinkage=2), y, "from 0 to 1"),
        (LinearDiscriminant(n_components=3), y, "at most 2"),
        (discrim.FisherDiscriminant(priors="equal"), y, "threshold"),
        (discrim.FisherDiscriminant(threshold="prior"), y, "two classes"),
        (discrim.DistanceDiscriminant("identity", shrinkage=0.5), y, "pooled"),
        (discrim.DensityDiscriminant(neighbors=3), y, "neighbors"),
    ],
)
def test_refusals_name_the_cause(model, labels, cause):
    with pytest.raises(DiscrimError, match=cause) as refusal:
        model.fit(X, labels)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)
    assert not hasattr(model, "classes_")


def test_priors_stay_with_their_classes_in_a_refit():
    labels = np.array(["1", "2", "10"])[y]
    model = discrim.analyze({"x": X[:, 0], "y": labels}, "y", priors=[0.1, 0.1, 0.8]).model
    model.fit(X, labels)
    assert model.classes_[model.priors_.argmax()] == "10"


def test_partial_fit_passes_over_empty_batches_and_refuses_another_rule():
    model = discrim.DistanceDiscriminant().partial_fit(X, y).partial_fit(X[:0], y[:0])
    assert model.partial_fit(X, y, sample_weight=np.zeros(120)).class_counts_.sum() == 120
    with pytest.raises(DiscrimError, match="statistics that were not kept"):
        model.set_params(covariance="separate").partial_fit(X, y)


def test_a_subclass_may_have_arguments_and_attributes_of_its_own():
    class Tagged(LinearDiscriminant):
        def __init__(self, priors=None, tag="a"):
            super().__init__(priors)
            self.tag = tag

    (X, y), model = blobs(), Tagged("equal")
    model.name = "x"
    close(model.fit(X, y).predict_proba(X), LinearDiscriminant("equal").fit(X, y).predict_proba(X))


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
@pytest.mark.parametrize(
    "kind", [discrim.EasyEnsembleDiscriminant, discrim.KernelFisherDiscriminant]
)
def test_a_generator_seeds_a_fit_that_the_file_can_repeat(kind, generator, tmp_path):
    X, y = blobs(600)
    model = kind(random_state=generator(1)).fit(X, y)
    discrim.save(model, tmp_path / "m.json")
    refitted = discrim.load(tmp_path / "m.json").fit(X, y)
    close(refitted.decision_function(X), model.decision_function(X))
    assert not np.allclose(kind().fit(X, y).decision_function(X), model.decision_function(X))


def test_the_selector_matches_integer_names():
    X, y = blobs()
    frame = pd.DataFrame(X)
    selector = discrim.StepwiseSelector(f_enter=8).fit(frame, y)
    assert 0 < selector.support_.sum() < 4
    close(selector.transform(frame[[3, 2, 1, 0]]), X[:, selector.support_])
