"""Options that are each tested elsewhere, used together: a saved model answers as its analysis."""

import re

import numpy as np
import pandas as pd
import pytest
from support import close

import discrim
from discrim.analysis.name_lists import CLASS_LIST, COLUMN_LIST
from discrim.api.model_files import model_of
from discrim.base.messages import Translator
from discrim.web.sample import classify_sample


def table_of(sizes, columns=5, seed=0):
    """Return positive, correlated columns x0, x1, …, with `sizes[label]` rows of each class y."""
    rng = np.random.default_rng(seed)
    codes = np.repeat(np.arange(len(sizes)), list(sizes.values()))
    X = rng.normal(size=(len(codes), columns)) + rng.normal(size=(len(codes), 1))
    X += codes[:, None] * np.cos(np.arange(columns))
    table = pd.DataFrame(10 * np.exp(0.15 * X)).add_prefix("x")
    return table.assign(y=np.array(list(sizes))[codes])


def rows_to_classify(columns=5):
    """Return six rows with no class. The first two have gaps, and the third fits no class."""
    new = table_of({"a": 3, "b": 3}, columns, seed=1).drop(columns="y")
    new.loc[:1, "x0"] = np.nan
    new.loc[0, "x2"] = np.nan
    new.loc[2, "x1"] = 1000
    return new


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (5, {"method": "pls", "cutoff": "youden"}),
        (5, {"method": "opls", "transform": ["log", "snv"], "calibrate": True}),
        (70, {"method": "pls", "components": 2, "scaling": "pareto"}),
        (5, {"method": "mixture", "subclasses": 2}),
        (5, {"method": "fisher", "pca": 0.85, "coverage": 0.8}),
        (5, {"method": "quadratic", "select": 3, "calibrate": True}),
    ],
    ids=str,
)
def test_a_saved_model_answers_as_its_analysis_did(columns, options, tmp_path):
    new = rows_to_classify(columns)
    table = pd.concat([table_of({"a": 20, "b": 30}, columns), new])
    result = discrim.analyze(table, "y", reject=0.01, folds=3, repeats=1, **options)
    discrim.save(result.model, tmp_path / "model.json")
    first = result.predictions.tail(len(new)).to_pandas()
    again = discrim.predict(tmp_path / "model.json", new).predictions.to_pandas()

    assert first["predicted"].equals(again["predicted"])
    measures = first.filter(regex="posterior|distance|typicality").columns
    np.testing.assert_allclose(again[measures], first[measures], atol=1e-7)
    close(result.model.typicality(new), first["typicality"])
    answers = ["confidence", "plausible"]  # A saved model has none for rows with gaps.
    pd.testing.assert_frame_equal(again[answers][2:], first[answers][2:])
    rejected = first["typicality"] < 0.01
    assert first.loc[rejected, ["predicted", *answers]].isna().all(axis=None)
    for row in first[~rejected].itertuples():
        assert row.predicted in CLASS_LIST.split(row.plausible)


@pytest.mark.parametrize("seed", range(4))
def test_gaps_are_estimated_in_spectra_that_smoothing_has_made_redundant(seed):
    table = table_of({"a": 20, "b": 30}, 13, seed)
    table.iloc[:, :13] = table.iloc[:, :13].mask(
        np.random.default_rng(seed).random((50, 13)) < 0.03
    )
    options = {"method": "pls", "components": 2, "transform": ["savgol", "msc"]}
    result = discrim.analyze(table, "y", missing="estimate", validate="none", **options)
    assert result.predictions["predicted"].null_count() == 0


@pytest.mark.parametrize("given", ["test", "split"])
def test_the_default_positive_class_is_the_rarer_in_the_training_rows(given):
    training = table_of({"ill": 20, "well": 30})
    tested = table_of({"ill": 60, "well": 5}, seed=1)
    table = training
    options = {"test": tested}
    if given == "split":
        table = pd.concat([training.assign(use="train"), tested.assign(use="test")])
        options = {"split": "use"}
    alone = discrim.analyze(training, "y", cutoff=0.2)
    result = discrim.analyze(table, "y", cutoff=0.2, **options)
    assert result.summary.positive == "ill"
    assert result.tables["cutoff"].equals(alone.tables["cutoff"])
    candidates = {"plain": {"method": "linear"}}
    compared = discrim.compare(table, "y", cutoff=0.2, candidates=candidates, **options)
    assert compared.summary.positive == "ill"


@pytest.mark.parametrize("options", [{}, {"balance": "undersample"}], ids=str)
def test_a_saved_model_keeps_the_positive_class_of_its_training_rows(options):
    model = discrim.analyze(table_of({"ill": 20, "well": 30}), "y", **options).model
    tested = table_of({"ill": 60, "well": 5}, seed=1)
    assert discrim.predict(model, tested).summary.positive == "ill"


@pytest.mark.parametrize("listing", [CLASS_LIST, COLUMN_LIST])
def test_any_names_come_back_from_their_list(listing):
    rng = np.random.default_rng(0)
    pieces = ["a", ";", ",", " ", '"', "\n", "; ", ", "]
    for _ in range(500):
        names = ["".join(rng.choice(pieces, size)) for size in rng.integers(1, 5, 3)]
        assert listing.split(listing.join(names)) == names


def test_names_that_hold_a_separator_are_shown_whole():
    names = {"x0": "length, mm"}
    new = rows_to_classify().rename(columns=names)
    training = table_of({"mild; early": 7, "severe": 8}).rename(columns=names)
    result = discrim.analyze(pd.concat([training, new]), "y")
    assert result.predictions["plausible"][-1] == '"mild; early"; severe'
    assert set(result.tables["gap_patterns"]["missing"]) == {'"length, mm"', '"length, mm", x2'}
    text = result.text("zh", full=True)
    assert "mild; early、severe" in text
    assert "length, mm、x2" in text
    verdict = classify_sample(model_of(result.model), ["10"] * 5, Translator())
    assert {verdict["predicted"], *verdict["plausible"]} == {"mild; early", "severe"}


@pytest.mark.parametrize("method", ["pls", "opls"])
def test_the_functions_of_pls_components_have_no_wilks_tests(method):
    result = discrim.analyze(table_of({"a": 15, "b": 15, "c": 15}), "y", method=method, folds=3)
    assert "wilks" not in result.tables
    assert {"eigenvalues", "manova"} <= result.tables.keys()
    assert "combine PLS components" in " ".join(result.text("en", full=True).split())


@pytest.mark.parametrize("options", [{"id": "name"}, {"test": table_of({"a": 5, "b": 5}, seed=1)}])
def test_the_pls_score_plot_is_drawn_for_rows_that_text_locates(options):
    table = table_of({"a": 15, "b": 15}).assign(name=[f"sample {row}" for row in range(30)])
    result = discrim.analyze(table, "y", method="pls", components=2, **options)
    assert "pls_scores" in result.figures()


@pytest.mark.parametrize("positive", ["a", "b"])
def test_the_stated_cut_on_the_logit_gives_a_calibrated_rules_classes(positive):
    new = table_of({"a": 300, "b": 300}, seed=1).drop(columns="y")
    table = table_of({"a": 15, "b": 15})
    result = discrim.analyze(table, "y", calibrate=True, cutoff=0.2, positive=positive)
    text = " ".join(result.text("en", full=True).split())
    cut = float(re.search(r"if logit\(P\) is above (\S+),", text)[1].replace("−", "-"))
    *slopes, constant = result.tables["log_odds"]["coefficient"]
    logits = new.to_numpy() @ slopes + constant
    clear = abs(logits - cut) > 1e-3
    assert ((logits > cut) == (result.model.predict(new) == positive))[clear].all()
    assert ((logits > cut) != (logits > np.log(0.2 / 0.8))).any()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_rows_have_no_distances_if_no_variable_is_selected():
    table = pd.concat([table_of({"a": 10, "b": 14}), rows_to_classify()])
    result = discrim.analyze(table, "y", stepwise=True, f_enter=1000)
    by_class = result.tables["unlabelled_classes"]
    assert by_class["distance"].count() == by_class["typicality"].count() == 0
    assert "nan" not in result.text("en", full=True).split()
