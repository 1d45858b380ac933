"""Arguments that cannot be used are refused, and the results that follow from others agree."""

import numpy as np
import openpyxl
import pytest
from sklearn.model_selection import KFold
from support import blob_table, blobs

import discrim
from discrim import DiscrimError, LinearDiscriminant

X, y = blobs()


def test_splits_that_are_absent_or_repeated():
    with pytest.raises(DiscrimError, match=r"no \(train, test\) pair"):
        discrim.cross_validate(LinearDiscriminant(), X, y, cv=[])
    with pytest.raises(DiscrimError, match="`repeats` cannot be used"):
        discrim.cross_validate(LinearDiscriminant(), X, y, cv=KFold(3), repeats=2)


def test_given_parameters_take_no_steps():
    with pytest.raises(DiscrimError, match="from_parameters cannot use `preprocessing`"):
        LinearDiscriminant.from_parameters(np.eye(2), np.eye(2), preprocessing={"pca": 1})


def test_unfitted_rows_are_counted_alike_for_dask():
    da = pytest.importorskip("dask.array")
    labels = np.r_[9, y[1:]]
    for rows in (X, da.from_array(X, chunks=(50, 4))):
        held_out = discrim.cross_validate(LinearDiscriminant(), rows, labels, cv=4, repeats=2)
        assert held_out.notices[-1].fields["rows"] == "1"


def test_the_calculator_opens_undecided_if_its_formula_would_be(tmp_path):
    discrim.analyze(blob_table(gap=0.1), "y", min_posterior=0.95).save(tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx", data_only=True)
    assert "undecided" in book["Calculator"]["B4"].value.lower()
