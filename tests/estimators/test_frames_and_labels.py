from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import blob_table, blobs, close, one_of_each, reference

import discrim
from discrim import DiscrimError, LinearDiscriminant

ESTIMATORS = one_of_each()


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


def test_a_masked_cell_is_refused_as_nan_is():
    X, y = blobs()
    X[5, 1] = -999
    with pytest.raises(DiscrimError, match=r"'x1' has NaN.* 5"):
        LinearDiscriminant().fit(np.ma.masked_equal(X, -999), y)
    with pytest.raises(DiscrimError, match="y has NaN"):
        LinearDiscriminant().fit(X, np.ma.masked_equal(y, 0))
    close(LinearDiscriminant().fit(np.ma.array(X), y).means_, LinearDiscriminant().fit(X, y).means_)


def test_the_same_index_in_another_order_is_refused():
    table = blob_table()
    X, y, model = table.drop(columns="y"), table["y"], LinearDiscriminant()
    for use in (model.fit, model.fit(X, y).score, partial(discrim.cross_validate, model)):
        with pytest.raises(DiscrimError, match=r"y.loc\[X.index\]"):
            use(X.sort_values("x0"), y)
    assert model.score(X.set_axis(X.index + 500), y) == model.score(X, y)
