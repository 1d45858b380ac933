import numpy as np
import pandas as pd
import pytest
from support import DATA, DATASETS, close, reference, same, tables

import discrim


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
