from functools import cache

import numpy as np
import pytest
from scipy import stats
from support import EXAMPLES, blob_table, close, reference

import discrim


@cache
def tables(name, **options):
    return discrim.analyze(
        EXAMPLES / f"{name}.csv", reference(name)[0]["class_column"], **options
    ).tables


def test_box_m_other_branch_is_near_bartlett():
    """With one column c2 = 0, so the F form takes its second branch."""
    table = blob_table(90, 1)
    found = discrim.analyze(table, "y").tables["box_m"].row(0, named=True)
    bartlett = stats.bartlett(*(group["x0"] for _, group in table.groupby("y")))
    c1 = 1 - found["chi2"] / found["M"]
    close(found["M"] / (1 + c1), bartlett.statistic)
    close(found["df2"], 4 / c1**2)
    close(found["p_value"], bartlett.pvalue, 1e-3)


def test_mardia_against_its_definition_and_its_level():
    _, X, y = reference("iris")
    residuals = (X - X.groupby(y).transform("mean")).to_numpy()
    products = residuals @ np.linalg.inv(residuals.T @ residuals / 150) @ residuals.T
    found = tables("iris")["normality"]
    close(found["statistic"][:2], [(products**3).mean(), (np.diag(products) ** 2).mean()])
    close(found["chi2"][0], 150 * (products**3).mean() / 6)
    from discrim.estimators.inputs.rows import as_rows
    from discrim.inference.assumptions import mardia

    rng = np.random.default_rng(0)
    runs = [mardia(as_rows(rng.normal(size=(90, 20)), np.arange(90) % 3)[0]) for _ in range(200)]
    assert abs(np.mean([run[3].z for run in runs])) < 0.2 < 1 < -np.mean([run[1].z for run in runs])
    assert np.mean([run[2].chi2 / run[2].df for run in runs]) == pytest.approx(1, abs=0.01)
