"""ONNX in single precision."""

import warnings

import numpy as np
import onnx
import pandas as pd
import pytest
from support import blob_table, blobs, close

import discrim

COSTS = [[0, 1, 9], [4, 0, 1], [1, 6, 0]]


@pytest.fixture
def in_single(onnx_runtime, tmp_path):
    """Return the results, and whether the graph does without float64."""

    def run(model, rows):
        path = str(tmp_path / "rule.onnx")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            discrim.export(model, path, precision="single")
        graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
        types = {value.type.tensor_type.elem_type for value in [*graph.value_info, *graph.output]}
        types |= {constant.data_type for constant in graph.initializer}
        is_single = onnx.TensorProto.DOUBLE not in types
        assert is_single == (not caught)
        results = onnx_runtime(path, rows)
        assert set(results.dtypes.iloc[1:]) == {np.dtype(np.float32)}
        return results, is_single

    return run


def rounded(rows):
    numbers = rows.select_dtypes(float).columns
    return rows.astype(dict.fromkeys(numbers, np.float32)).astype(dict.fromkeys(numbers, float))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"costs": COSTS, "min_posterior": 0.7},
        {"method": "quadratic", "reject": 0.05},
        {"method": "mixture", "subclasses": 2, "calibrate": True},
        {"method": "distance"},
        {"method": "pls", "components": 2},
        {"transform": "log", "missing": "median", "select": 3},
        {"transform": "power", "pca": 3},
        {"transform": "ranks"},
        {"balance": "easy-ensemble"},
    ],
    ids=str,
)
def test_an_ordinary_model_needs_no_float64(in_single, options):
    rows = blob_table(300, 4).assign(kind=np.resize(list("abbcc"), 300))
    rows["x0"] = np.exp(rows["x0"])
    model = discrim.analyze(rows, "y", categorical="kind", validate="none", **options).model
    rows = rounded(rows.drop(columns="y"))
    expected = discrim.predict(model, rows).predictions
    actual, is_single = in_single(model, rows)
    assert is_single
    assert actual["predicted"].fillna("").tolist() == expected["predicted"].fill_null("").to_list()
    close(actual.iloc[:, 1:], expected.select(actual.columns[1:]), 1e-4)


@pytest.mark.parametrize("kind", [discrim.LinearDiscriminant, discrim.QuadraticDiscriminant])
@pytest.mark.parametrize("change", ["offset", "units", "vast", "collinear", "remote class", "snv"])
def test_hard_numbers_stay_accurate(in_single, kind, change):
    X, y = blobs()
    X = {
        "offset": X + 1e5,
        "units": X * [1e-12, 1, 1e12, 1e3],
        "vast": X * 1e25,
        "collinear": X * 1e-5 + np.random.default_rng(0).normal(size=(len(X), 1)),
        "remote class": X + 1e5 * (y == 2)[:, None],
        "snv": X + 1e5,
    }[change]
    rows = rounded(pd.DataFrame(X).add_prefix("x"))
    model = kind(preprocessing={"transform": "snv", "pca": 2} if change == "snv" else None)
    actual, is_single = in_single(model.fit(rows, y), rows)
    close(actual.iloc[:, 1:], model.predict_proba(rows), 1e-4)
    if change != "remote class":
        assert is_single == (change in ("offset", "units"))


def test_gaps_and_bad_values(in_single):
    rows = blob_table(90, 2).assign(kind=np.resize(list("ab"), 90))
    rows.loc[0, "x0"] = 999.9
    options = {"categorical": "kind", "missing": "median", "missing_values": "999.9"}
    model = discrim.analyze(rows, "y", validate="none", **options).model
    new = pd.DataFrame({"x0": [999.9, np.nan, np.inf, 1e38, 0], "x1": 0.0, "kind": list("aaaaz")})
    actual, _ = in_single(model, new)
    assert actual.iloc[0].tolist() == actual.iloc[1].tolist()
    assert actual[:2].notna().all(axis=None)
    assert actual[2:].isna().all(axis=None)


def test_no_label_is_rounded(onnx_runtime, tmp_path):
    X, y = blobs()
    rows = pd.DataFrame(X).add_prefix("x")
    model = discrim.LinearDiscriminant().fit(rows, y + 20240101001.0)
    discrim.export(model, tmp_path / "rule.onnx", precision="single")
    actual = onnx_runtime(str(tmp_path / "rule.onnx"), rows)
    assert actual["predicted"].tolist() == model.predict(rows).tolist()
