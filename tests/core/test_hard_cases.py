import numpy as np
import pandas as pd
import pytest
from support import DATA, blobs, close, read_json, slow_posterior

import discrim

CASES = read_json(DATA / "hard-cases" / "cases.json")
MODELS = {"linear": discrim.LinearDiscriminant, "quadratic": discrim.QuadraticDiscriminant}


def by_fit(model, X, y):
    return model.fit(X, y)


def by_chunks(model, X, y):
    for start in range(0, len(X), 7):
        model.partial_fit(X[start : start + 7], y[start : start + 7])
    return model


@pytest.mark.parametrize("fit", [by_fit, by_chunks])
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['file']}-{case['model']}")
def test_hard_case(case, fit, tmp_path):
    table = pd.read_csv(DATA / "hard-cases" / case["file"])
    for dtype in {"float64", case.get("dtype", "float64")}:
        X, known = table.drop(columns="y").astype(dtype), table["y"].notna()
        model = MODELS[case["model"]]()
        if case["expect"] == "refuse" or (case["expect"] == "finite" and fit is by_chunks):
            with pytest.raises(discrim.DiscrimError) as refusal:
                fit(model, X[known], table["y"][known]).predict(X[~known])
            assert all(name in str(refusal.value) for name in case["must_name"] or ["shrinkage"])
            continue
        discrim.save(fit(model, X[known], table["y"][known]), tmp_path / "model.json")
        for each in (model, discrim.load(tmp_path / "model.json")):
            posterior = each.predict_proba(X[~known])
            close(posterior.sum(axis=1), 1, 1e-12)
            if case["expect"] == "posterior":
                order = [list(each.classes_).index(label) for label in case["classes"]]
                np.testing.assert_allclose(
                    posterior[:, order], case["posterior"], atol=case["atol"], rtol=0
                )
                assert each.predict(X[~known]).tolist() == case["labels"]


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if case["expect"] == "posterior"],
    ids=lambda case: f"{case['file']}-{case['model']}",
)
def test_hard_case_from_its_file(case):
    result = discrim.analyze(DATA / "hard-cases" / case["file"], "y", method=case["model"])
    found = result.predictions.filter(role="unlabelled").select(
        f"posterior_{label}" for label in case["classes"]
    )
    np.testing.assert_allclose(found.to_numpy(), case["posterior"], atol=case["atol"], rtol=0)


@pytest.mark.parametrize(
    ("name", "word"),
    [("redundant-total", "total"), ("constant-column", "gain"), ("wide", "shrunk")],
)
def test_what_is_left_out_or_shrunk_is_announced(name, word):
    table = pd.read_csv(DATA / "hard-cases" / f"{name}.csv").dropna()
    with pytest.warns(discrim.DiscrimWarning, match=word):
        discrim.LinearDiscriminant().fit(table.drop(columns="y"), table["y"])


def test_a_separating_combination_is_refused_by_name():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd")).assign(e=X[:, 0] - X[:, 2] + y)
    with pytest.raises(discrim.DiscrimError, match="combination of a, c and e is"):
        discrim.LinearDiscriminant().fit(frame, y)


@pytest.mark.parametrize("model", MODELS)
def test_a_sum_rounded_to_single_precision_is_redundant(model):
    X, y = blobs(400)
    X = (X + 1000).astype(np.float32)
    fitted = MODELS[model]().fit(np.column_stack([X, X.sum(axis=1)]), y)
    assert fitted.notices_[0].fields["columns"] == ["x4"]


@pytest.mark.parametrize("model", MODELS)
def test_a_very_remote_class_leaves_the_others_exact(model):
    X, y = blobs()
    X = np.round(X * 64) / 64
    far = X + np.outer(y == 0, [2.0**40, 0, 0, 0])
    expected = slow_posterior(X, y, X[y > 0], pooling=float(model == "linear"))[:, 1:]
    found = MODELS[model]().fit(far, y).predict_proba(X[y > 0])
    close(found[:, 1:], expected / expected.sum(axis=1, keepdims=True), 1e-10)
