"""Rows with gaps, in which the columns or the complete rows obey an exact relation."""

import numpy as np
import pytest
from support import blob_table, close

import discrim

TABLE = blob_table(120)


def with_gaps(table, columns, share, seed):
    lacking = np.random.default_rng(seed).random(len(table)) < share
    return table.assign(**{name: table[name].mask(lacking) for name in columns})


@pytest.mark.parametrize("method", ["linear", "quadratic"])
@pytest.mark.parametrize("lacking", [["x0", "copy"], ["copy"]])
def test_a_copy_with_gaps_is_left_out(method, lacking):
    table = with_gaps(TABLE.assign(copy=3 * TABLE["x0"] - 7), lacking, 0.3, 0)
    result = discrim.analyze(table, "y", method=method)
    assert "redundant: copy" in " ".join(map(str, result.notices))
    expected = discrim.analyze(table, "y", method=method, exclude="copy", missing="estimate")
    close(result.predictions["posterior_c0"], expected.predictions["posterior_c0"], 1e-4)


def test_a_total_is_found_with_few_complete_rows_and_a_near_copy_is_kept():
    table = blob_table(600, 14)
    noise = np.random.default_rng(0).normal(size=600)
    table = table.assign(total=table["x0"] + table["x1"], near=table["x2"] + noise / 100)
    for seed, name in enumerate(table.columns.drop("y")):
        table = with_gaps(table, [name], 0.25, seed + 1)
    result = discrim.analyze(table, "y", validate="none")
    assert "redundant: total." in " ".join(map(str, result.notices))


def test_box_m_is_skipped_if_the_complete_rows_separate():
    table = with_gaps(TABLE, ["x0"], 0.2, 0)
    table["flag"] = np.where(table["x0"].isna(), np.arange(120) % 2, table["y"] == "c0")
    result = discrim.analyze(table, "y")
    assert "only samples with no missing values" in str(result.skipped["box_m"])
    assert "flag" in result.text("zh", full=True)
