"""A result holds its data, and its model is the model that was validated."""

import pickle

import numpy as np
import pandas as pd
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from support import blob_table, blobs, close

import discrim

TABLE = blob_table(150, 5).assign(region=["North", "South", "north"] * 50)
PREDICTORS = [*(f"x{at}" for at in range(5)), "region"]
RECIPES = [
    {},
    {"stepwise": True, "f_enter": 8},
    {"balance": "smote", "seed": 4, "method": "quadratic"},
    {"balance": "undersample", "stepwise": True, "method": "distance"},
    {"balance": "easy-ensemble", "seed": 7, "validate": "holdout"},
    {"method": "kernel-fisher", "stepwise": True, "folds": 3, "repeats": 2},
]
recipes = pytest.mark.parametrize("options", RECIPES, ids=lambda each: "-".join(each))


def analyzed(data=TABLE, **options):
    return discrim.analyze(data, "y", predictors=PREDICTORS, label_case="merge", **options)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_predictions_outlive_a_change_to_the_file(suffix, tmp_path):
    path, write = tmp_path / f"a.{suffix}", getattr(pd.DataFrame, f"to_{suffix}")
    write(TABLE, path, index=False)
    result, expected = analyzed(path), analyzed(path).predictions
    write(TABLE.sort_values("x0"), path, index=False)
    assert_frame_equal(result.predictions, expected)


def test_predictions_outlive_a_change_to_the_callers_arrays():
    X, y = blobs()
    columns = {"a": X[:, 0].copy(), "y": y}
    for data in (columns, pd.DataFrame(columns, copy=False)):
        columns["a"][:] = X[:, 0]
        result, expected = (
            discrim.analyze(data, "y"),
            discrim.analyze(data, "y").predictions.clone(),
        )
        columns["a"][:] = 0
        close(result.predictions["a"], X[:, 0])
        assert_frame_equal(result.predictions, expected)


@pytest.mark.parametrize("model", [discrim.LinearDiscriminant(), LogisticRegression()])
def test_held_out_figures_outlive_a_change_to_the_callers_arrays(model):
    (X, y), weights = blobs(40, gap=2), np.ones(40)
    held_out, twin = (
        discrim.cross_validate(model, X, y, "loo", sample_weight=weights) for _ in "ab"
    )
    expected = twin.auc, twin.metrics.accuracy
    X[:], weights[:] = np.random.default_rng(0).normal(size=X.shape), 0
    held_out = pickle.loads(pickle.dumps(held_out))
    assert (held_out.auc, held_out.metrics.accuracy) == expected


@recipes
def test_a_result_can_be_pickled(options, tmp_path):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    result = analyzed(tmp_path / "a.csv", **options)
    saved, expected = pickle.dumps(result), result.predictions
    (tmp_path / "a.csv").unlink()
    assert_frame_equal(pickle.loads(saved).predictions, expected)
    assert pickle.loads(saved).text(full=True) == result.text(full=True)


def test_comparisons_and_predictions_can_be_pickled():
    for result in (discrim.compare(TABLE, "y", folds=3), discrim.predict(analyzed().model, TABLE)):
        assert pickle.loads(pickle.dumps(result)).text() == result.text()


@recipes
def test_every_path_gives_the_same_rows(options, tmp_path):
    result = analyzed(**options)
    discrim.save(result.model, tmp_path / "m.json")
    again = discrim.predict(tmp_path / "m.json", TABLE).predictions
    of_the_model = [each.drop("validated", "role", "note") for each in (again, result.predictions)]
    assert_frame_equal(*of_the_model, rel_tol=1e-8, abs_tol=1e-8)
    for model in (result.model, discrim.load(tmp_path / "m.json")):
        assert model.predict(TABLE).tolist() == again["predicted"].to_list()
        assert model.feature_names_in_.tolist() == PREDICTORS


@recipes
def test_the_model_can_be_cloned_refitted_and_validated(options, tmp_path):
    options = options | {"validate": "kfold"}
    result, X, y = analyzed(**options), TABLE[PREDICTORS], TABLE["y"]
    discrim.save(result.model, tmp_path / "m.json")
    for model in (result.model, discrim.load(tmp_path / "m.json")):
        close(clone(model).fit(X, y).decision_function(X), result.model.decision_function(X))
        scheme = {"cv": result.summary.folds, "repeats": result.summary.repeats}
        held_out = discrim.cross_validate(model, X, y, seed=options.get("seed", 0), **scheme)
        close(held_out.metrics.confusion, result.metrics["held_out"].confusion)


def test_a_missing_level_or_number_is_classified_by_both_paths():
    model, new = analyzed().model, TABLE.head(6).copy()
    new.loc[1, "region"], new.loc[2, "region"], new.loc[3, "x1"] = None, "?", np.nan
    expected = discrim.predict(model, new).predictions
    assert model.predict(new).tolist() == expected["predicted"].to_list()
    close(model.predict_proba(new)[:, 0], expected["posterior_c0"])
    with pytest.raises(discrim.DiscrimError, match=r"row index 0.*'West'"):
        model.predict(new.assign(region="West"))


def test_a_stepwise_model_needs_only_the_columns_it_chose():
    result = discrim.analyze(TABLE, "y", stepwise=True, f_enter=30)
    chosen, model = sorted(result.tables["stepwise"]["variable"]), result.model
    assert 0 < len(chosen) < 5
    for rows in (TABLE[chosen], TABLE[chosen].to_numpy(), TABLE.filter(like="x").to_numpy()):
        assert model.predict(rows).tolist() == result.predictions["predicted"].to_list()
    assert (
        discrim.predict(model, TABLE[chosen])
        .predictions["predicted"]
        .equals(result.predictions["predicted"])
    )
