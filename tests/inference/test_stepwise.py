import numpy as np
import pandas as pd
import pytest
from support import DATA, DATASETS, close, reference, same, tables

import discrim
from discrim.core.kernels.moments import moments_of
from discrim.estimators.inputs.rows import as_rows
from discrim.inference.stepwise import columns_below_tolerance


@pytest.mark.parametrize("name", DATASETS)
def test_forward_selection_matches_klar(name):
    expected = reference(name)[0]["greedy_wilks"]["steps"]
    found = tables(name, stepwise=True, direction="forward", p_enter=0.2)
    assert found["stepwise"]["variable"].to_list() == [step["variable"] for step in expected]
    same(
        found["stepwise"], expected, wilks="wilks", F="F_to_enter", df2="df2", p_value="p_to_enter"
    )
    assert found["manova"]["descriptive"].all()


def wilks(X, y):
    within = (X - X.groupby(y).transform("mean")).to_numpy()
    total = (X - X.mean()).to_numpy()
    return np.linalg.det(within.T @ within) / np.linalg.det(total.T @ total)


@pytest.mark.parametrize("direction", ["both", "backward"])
def test_each_step_equals_the_determinants(direction):
    _, X, y = reference("sonar")
    X = X * 100
    selector = discrim.StepwiseSelector(direction, force=[59]).fit(X, y)
    inside = set(X.columns) if direction == "backward" else {X.columns[59]}
    for step in selector.steps_[1:]:
        before = wilks(X[sorted(inside)], y)
        inside ^= {step.variable}
        close(step.wilks, wilks(X[sorted(inside)], y))
        close(step.F, (max(before / step.wilks, step.wilks / before) - 1) * step.df2)
    assert "remove" in {step.action for step in selector.steps_}
    assert set(selector.get_feature_names_out()) == inside >= {X.columns[59]}


def test_tolerance_keeps_out_a_redundant_column():
    table = pd.read_csv(DATA / "hard-cases" / "redundant-total.csv").dropna()
    selector = discrim.StepwiseSelector(f_enter=0, f_remove=0).fit(
        table.drop(columns="y"), table["y"]
    )
    assert selector.support_.sum() == 4


def test_entering_all_columns_fails_those_that_the_inverse_correlations_do():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 3
    X = rng.normal(size=(60, 7))
    X[:, 1] = 5.0  # A constant column is passed over,
    X[:, 2] = y  # and so is one that is constant within each class.
    X[:, 4] = X[:, 0] + X[:, 3] + 0.01 * X[:, 4]
    X[:, 6] = X[:, 0] + 0.1 * X[:, 6]
    residuals = X - pd.DataFrame(X).groupby(y).transform("mean").to_numpy()
    entered, expected = [0], []
    for column in (3, 4, 5, 6):
        correlation = np.corrcoef(residuals[:, [*entered, column]].T)
        passes = np.linalg.inv(correlation).diagonal().max() <= 1000
        (entered if passes else expected).append(column)
    moments = moments_of(as_rows(X, y)[0], False)
    assert columns_below_tolerance(moments, 0.001) == expected == [4]


def test_entering_all_columns_may_use_the_last_degree_of_freedom():
    """A stepwise search stops one short, to keep an F test."""
    X = np.random.default_rng(0).normal(size=(5, 3))
    moments = moments_of(as_rows(X, np.arange(5) % 2)[0], False)
    assert columns_below_tolerance(moments, 0.001) == []
