"""The rest of SPSS's output. The figures are R's, by mahalanobis, MASS's lda and anova."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import EXAMPLES, blob_table, close

import discrim

pytestmark = pytest.mark.filterwarnings("ignore::discrim.DiscrimWarning")
IRIS = EXAMPLES / "iris.csv"


def test_casewise_agrees_with_r():
    row = discrim.analyze(IRIS, "Species").tables["casewise"].row(70, named=True)
    assert (row["actual"], row["predicted"], row["second"]) == (
        "versicolor",
        "virginica",
        "versicolor",
    )
    names = ["d2", "second_d2", "p_value", "df"]
    close([row[name] for name in names], [4.55381569479, 6.71675261588, 0.102600974587, 2])
    twins = [row[f"validated_{name}"] for name in (*names, "posterior")]
    close(twins, [6.4700159128, 9.53988746236, 0.166689454833, 4, 0.822727329556])
    row = (
        discrim.analyze(IRIS, "Species", method="quadratic").tables["casewise"].row(70, named=True)
    )
    close([row["validated_d2"], row["validated_second_d2"]], [5.20450471671, 10.5565934026])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "fisher", "components": 1},
        {"method": "distance", "covariance": "identity"},
        {"method": "density"},
        {"shrinkage": 0.3},
        {"costs": ["c0:c1=5"]},
        {"balance": "undersample"},
        {"missing": "estimate"},
    ],
    ids=str,
)
def test_casewise_gives_the_classes_of_the_predictions(options):
    table = blob_table(60)
    table.loc[3, "y"], table.loc[5, "x1"] = None, np.nan
    result = discrim.analyze(table, "y", **options)
    rows, casewise = result.predictions.drop_nulls("predicted"), result.tables["casewise"]
    assert casewise["predicted"].to_list() == rows["predicted"].to_list()
    assert casewise["validated_predicted"].to_list() == rows["validated"].to_list()
    assert (casewise["second"] != casewise["predicted"]).all()


def test_a_large_table_lists_only_its_errors():
    result = discrim.analyze(blob_table(2500), "y")
    assert result.tables["casewise"].height == result.summary.misclassified < 2000


@pytest.mark.parametrize("direction", ["both", "backward"])
def test_each_step_s_variables_follow_from_determinants(direction):
    table = blob_table(80, 9, seed=1, gap=0.4)
    result = discrim.analyze(table, "y", stepwise=True, direction=direction, validate="none")
    X = table.drop(columns="y")
    residuals = X - X.groupby(table["y"]).transform("mean")
    within, total = residuals.T @ residuals, X.cov() * 79

    def wilks(names):
        return np.linalg.det(within.loc[names, names]) / np.linalg.det(total.loc[names, names])

    def tolerances(names):
        return 1 / np.diag(np.linalg.inv(residuals[names].corr()))

    steps = result.tables["stepwise_variables"].partition_by("step")
    assert len(steps) == result.tables["stepwise"].height + 1 > 2
    for step in steps:
        inside = step.filter("included")["variable"].to_list()
        for row in step.to_dicts():
            fewer = [name for name in inside if name != row["variable"]]
            more = [*fewer, row["variable"]]
            close(row["F"], (wilks(fewer) / wilks(more) - 1) * (77 - len(fewer)) / 2)
            close(row["wilks"], wilks(fewer if row["included"] else more))
            close(row["tolerance"], tolerances(more)[-1])
            if not row["included"]:
                close(row["min_tolerance"], tolerances(more).min())
    assert (
        sorted(inside)
        == result.tables["canonical_coefficients"]["variable"]
        .drop_nulls()
        .unique()
        .sort()
        .to_list()
    )


def test_the_structure_matrix_has_the_variables_left_out_and_its_asterisks():
    table = blob_table(80, 6, seed=1, gap=0.5)
    result = discrim.analyze(table, "y", stepwise=True)
    both = table.drop(columns="y").assign(score=result.predictions["score_1"].to_numpy())
    expected = (both - both.groupby(table["y"]).transform("mean")).corr()["score"][:-1]
    structure = result.tables["structure"]
    close(structure.filter(function=1)["correlation"], expected)
    assert structure.filter(function=1)["used"].sum() == result.summary.variables < 6
    greatest = pl.col("correlation").abs() == pl.col("correlation").abs().max().over("variable")
    assert structure["largest"].to_list() == structure.select(greatest).to_series().to_list()


def test_spss_s_leave_one_out_keeps_the_chosen_variables():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40, 40))).add_prefix("x").assign(y=["a", "b"] * 20)
    result = discrim.analyze(table, "y", stepwise=True)
    chosen = result.tables["stepwise_variables"].filter("included", step=pl.col("step").max())
    plain = discrim.analyze(table, "y", predictors=chosen["variable"].to_list())
    assert result.summary.optimistic_accuracy == plain.summary.accuracy
    assert result.summary.optimistic_accuracy > result.summary.accuracy
    assert plain.summary.optimistic_accuracy is None
    assert "optimistic" in result.text()


def test_a_small_table_s_headline_hardly_moves_with_the_seed():
    table = blob_table(15, gap=0.7)

    def swing(**options):
        results = (
            discrim.analyze(table, "y", stepwise=True, seed=at, **options) for at in range(5)
        )
        return np.ptp([each.summary.accuracy for each in results])

    assert swing() < 0.05 < swing(repeats=1)
