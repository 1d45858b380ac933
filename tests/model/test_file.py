import json

import numpy as np
import pandas as pd
import pytest
from support import DATA, blobs, close, one_of_each, read_json

import discrim
from discrim import DiscrimError, LinearDiscriminant

ESTIMATORS = [
    *one_of_each(),
    discrim.KernelFisherDiscriminant("laplacian", priors="equal", costs={0: {1: 9}}),
    discrim.QuadraticDiscriminant(robust=True),
    discrim.MixtureDiscriminant(3),
    discrim.PLSDiscriminant(),
    discrim.AutoDiscriminant("equal", {0: {1: 9}}),
    LinearDiscriminant(preprocessing={"select": 3, "pca": "auto"}),
]


X, y = blobs()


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
    with pytest.warns(discrim.DiscrimWarning, match="data of 120 training samples"):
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
    path.write_text(spoil(path.read_text(encoding="utf-8")), encoding="utf-8")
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


@pytest.mark.filterwarnings("ignore::discrim.DiscrimWarning")
@pytest.mark.parametrize(
    "path",
    sorted((DATA / "models").glob("v[45]/*.model.json")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_released_model_files_keep_their_trust_in_each_answer(path):
    expected = read_json(path.parent / "expected.json")[path.name]["answers"]
    rows = pd.read_csv(path.parent / "rows.csv").drop(columns="y")
    answers = discrim.predict(path, rows).predictions
    for column in ("predicted", "plausible"):
        assert answers[column].to_list() == expected[column]
    for column in ("typicality", "confidence"):
        np.testing.assert_allclose(answers[column], np.array(expected[column], float), rtol=1e-6)


@pytest.mark.parametrize(
    "path",
    sorted((DATA / "models").glob("v[1234]/*.model.json")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_a_migrated_model_is_saved_as_the_current_version(path, tmp_path):
    old, rows = discrim.load(path), pd.read_csv(path.parent / "rows.csv")
    discrim.save(old, tmp_path / "new.json")
    assert read_json(path)["version"] < read_json(tmp_path / "new.json")["version"] == 5
    new = discrim.load(tmp_path / "new.json")
    assert repr(new) == repr(old)
    close(new.decision_function(rows), old.decision_function(rows))
