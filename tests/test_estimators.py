"""The scikit-learn contract, labels and frames, refusals, and the model file."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import DATA, blobs, close, read_json, reference

import discrim
from discrim import DiscrimError, LinearDiscriminant

ESTIMATORS = [
    LinearDiscriminant(),
    discrim.QuadraticDiscriminant(),
    discrim.QuadraticDiscriminant(pooling=0.3, shrinkage=0.3),
    discrim.DistanceDiscriminant(),
    discrim.FisherDiscriminant(),
    discrim.DensityDiscriminant(),
    discrim.DensityDiscriminant("neighbors"),
    discrim.KernelFisherDiscriminant(),
    discrim.EasyEnsembleDiscriminant(n_estimators=2),
]


def expected_failures(estimator):
    failures = {}
    if not isinstance(estimator, discrim.KernelFisherDiscriminant):
        reason = "its data has a column that is constant within each class, which we refuse by name"
        failures = dict.fromkeys(
            ["check_sample_weights_shape", "check_sample_weights_not_overwritten"], reason
        )
    equivalence = "check_sample_weight_equivalence_on_dense_data"
    if isinstance(estimator, discrim.QuadraticDiscriminant) and not estimator.shrinkage:
        failures[equivalence] = "its classes have fewer rows than columns"
    if isinstance(estimator, discrim.EasyEnsembleDiscriminant):
        failures[equivalence] = "it shuffles the rows, which changes the random undersamples"
    return failures


@parametrize_with_checks(
    [*ESTIMATORS, discrim.StepwiseSelector()],
    expected_failed_checks=expected_failures,
    xfail_strict=True,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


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


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name(frame):
    _, X, y = reference("iris")
    columns = {name: X[name].to_numpy() for name in X}
    model = LinearDiscriminant().fit(frame(columns), y)
    shuffled = frame({"remark": ["x"] * len(X)} | dict(reversed(columns.items())))
    close(model.predict_proba(shuffled), model.predict_proba(X.to_numpy()))
    with pytest.raises(DiscrimError, match=r"missing: Sepal\.Width"):
        model.predict(
            frame({name: values for name, values in columns.items() if name != "Sepal.Width"})
        )
    with pytest.raises(DiscrimError, match="'remark' is not numeric"):
        model.fit(shuffled, y)


LABELS = [
    np.array(["甲", "乙", "丙"]),
    np.array(["b", "a", "c"], dtype=object),
    np.array([-5, 0, 7]),
    np.array([-100, 3, 100], dtype=np.int8),
    np.array([10**15, -1, 3]),
    np.array([0.5, 1.5, 2.0]),
    np.array([True, False, False]),
    np.array(["2020-01-01", "2021-01-01", "2019-05-05"], dtype="datetime64[us]"),
]


@pytest.mark.parametrize(
    "wrap", [np.asarray, list, pd.Series, pl.Series, lambda y: pd.Series(y, dtype="category")]
)
@pytest.mark.parametrize("labels", LABELS, ids=lambda labels: str(labels.dtype))
def test_any_label_type(labels, wrap, tmp_path):
    X, codes = blobs(gap=20)
    y = labels[codes]
    model = LinearDiscriminant().fit(X, wrap(y))
    assert model.classes_.tolist() == np.unique(y).tolist()
    discrim.save(model, tmp_path / "model.json")
    assert (discrim.load(tmp_path / "model.json").predict(X) == y).all()


def test_a_rare_label_outside_the_sample_is_found():
    X, codes = blobs(20_000)
    y = np.array(["b", "d", "e"])[codes]
    y[[1, 7]] = "a", "c"
    assert (
        LinearDiscriminant().fit(X, y).class_counts_.tolist()
        == np.unique(y, return_counts=True)[1].tolist()
    )


X, y = blobs()


@pytest.mark.parametrize(
    ("model", "labels", "cause"),
    [
        (LinearDiscriminant(), np.zeros(120), "only one class"),
        (LinearDiscriminant(), np.arange(120) % 110, "110 classes in 120 rows"),
        (LinearDiscriminant(), np.where(y, y, np.nan), "NaN"),
        (LinearDiscriminant(), ["a", "b", None] * 40, "None"),
        (LinearDiscriminant(), ["a", "b", np.nan] * 40, "NaN"),
        (LinearDiscriminant(priors=[0.5, 0.3, 0.3]), y, r"sum to 1\.1"),
        (LinearDiscriminant(priors={0: 0.5, 1: 0.3, 9: 0.2}), y, "'9', which is not a class"),
        (LinearDiscriminant(priors={0: 0.5, 1: 0.5}), y, "Add: 2"),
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


@pytest.mark.parametrize(
    ("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity"), (1e200, "too large")]
)
@pytest.mark.parametrize("model", ESTIMATORS, ids=repr)
def test_bad_cells_are_named(model, value, cause):
    spoilt = X.copy()
    spoilt[17, 2] = value
    with pytest.raises(DiscrimError, match=f"'x2' has .*{cause}"):
        model.fit(spoilt, y)
    if not np.isfinite(value):
        with pytest.raises(DiscrimError, match=f"'x2' has {cause}.* 17"):
            model.fit(X, y).predict(spoilt)


@pytest.mark.parametrize(
    "model",
    [
        *ESTIMATORS,
        LinearDiscriminant({0: 0.2, 1: 0.3, 2: 0.5}, {0: {1: 9}}, "auto"),
        discrim.QuadraticDiscriminant(pooling="auto"),
    ],
    ids=repr,
)
def test_the_model_file_gives_the_same_rule(model, tmp_path):
    discrim.save(model.fit(X, y), tmp_path / "model.json")
    loaded = discrim.load(tmp_path / "model.json")
    assert type(loaded) is type(model)
    assert (loaded.predict(X) == model.predict(X)).all()
    close(loaded.decision_function(X), model.decision_function(X), 1e-12)


def test_a_model_file_holds_rows_only_with_a_notice(tmp_path):
    with pytest.warns(discrim.DiscrimWarning, match="holds 120 training rows"):
        discrim.save(discrim.DensityDiscriminant().fit(X, y), tmp_path / "model.json")
    discrim.save(LinearDiscriminant().fit(X, y), tmp_path / "model.json")
    assert not np.isin(
        read_json(tmp_path / "model.json")["rules"][0]["moments"]["anchors"], X
    ).any()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"counts": [', '"counts": [1'), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"version": 99}), "newer"),
        (lambda text: "[1, 2]", "not a discrim model"),
    ],
)
def test_bad_model_files(spoil, cause, tmp_path):
    path = tmp_path / "model.json"
    discrim.save(LinearDiscriminant().fit(X, y), path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(DiscrimError, match=cause):
        discrim.load(path)


@pytest.mark.parametrize(
    "path",
    sorted((DATA / "models").glob("*/*.model.json")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_released_model_files_still_open(path):
    expected = read_json(path.parent / "expected.json")[path.name]
    model = discrim.load(path)
    rows = pd.read_csv(path.parent / "rows.csv")
    close(model.decision_function(rows), expected["scores"], 1e-7)
    assert model.predict(rows).tolist() == expected["classes"]


def test_labelled_inputs_go_by_their_labels(tmp_path):
    frame = pd.DataFrame(X)
    costs = pd.DataFrame([[0, 1, 9], [1, 0, 1], [1, 1, 0]], index=[2, 1, 0], columns=[2, 1, 0])
    model = LinearDiscriminant(costs=costs).fit(frame, y)
    discrim.save(model, tmp_path / "model.json")
    expected = LinearDiscriminant(costs={2: {0: 9}}).fit(X, y).decision_function(X)
    close(discrim.load(tmp_path / "model.json").decision_function(frame[[2, 0, 3, 1]]), expected)
    given = LinearDiscriminant.from_parameters(
        frame.groupby(y).mean(), model.covariance_, counts=np.bincount(y)
    )
    close(given.predict_proba(X), model.predict_proba(X))


def test_priors_stay_with_their_classes_in_a_refit():
    labels = np.array(["1", "2", "10"])[y]
    model = discrim.analyze({"x": X[:, 0], "y": labels}, "y", priors=[0.1, 0.1, 0.8]).model
    model.fit(X, labels)
    assert model.classes_[model.priors_.argmax()] == "10"


def test_partial_fit_passes_over_empty_batches_and_refuses_another_rule():
    model = discrim.DistanceDiscriminant().partial_fit(X, y).partial_fit(X[:0], y[:0])
    assert model.partial_fit(X, y, sample_weight=np.zeros(120)).class_counts_.sum() == 120
    with pytest.raises(DiscrimError, match="other moments"):
        model.set_params(covariance="separate").partial_fit(X, y)
