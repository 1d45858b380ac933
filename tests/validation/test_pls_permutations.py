import numpy as np
import polars as pl
import pytest
from support import blob_table, close

import discrim
from discrim.validation.pls_shuffles import FoldsInStep


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((40, 60, 2), {"method": "pls", "components": 3}),
        ((60, 6, 3), {"method": "opls", "orthogonal": 1, "scaling": "pareto", "repeats": 2}),
        ((60, 6, 3), {"method": "pls", "components": 2, "priors": "equal", "groups": "g"}),
        ((50, 6, 2), {"method": "pls", "components": 2, "costs": {"c0": {"c1": 1.5}}}),
    ],
)
def test_folds_in_step_give_the_test_of_separate_refits(shape, options, monkeypatch):
    table = blob_table(*shape, gap=0.1)
    if "groups" in options:
        table["g"] = table["y"] + (table.index % 7).astype(str)
    calls = []
    validate = FoldsInStep.validate
    monkeypatch.setattr(FoldsInStep, "validate", lambda *given: calls.append(1) or validate(*given))
    quick = discrim.analyze(table, "y", permutations=25, folds=4, **options)
    monkeypatch.setattr(FoldsInStep, "of", lambda *_: None)
    slow = discrim.analyze(table, "y", permutations=25, folds=4, **options)
    assert len(calls) == 25
    assert 1 / 26 < quick.summary.permutation_p_value == slow.summary.permutation_p_value
    close(quick.tables["permutations"], slow.tables["permutations"].to_numpy())


def test_the_intercepts_are_of_lines_from_the_real_fit_through_the_shuffles_mean():
    result = discrim.analyze(
        blob_table(60, 20, 2), "y", method="pls", components=2, permutations=39
    )
    points = result.tables["permutations"]
    close(points.row(0), [0, 1, result.model.r2_, result.model.q2_])
    centre = points[1:].select(pl.all().mean()).row(0, named=True)
    for row in result.tables["permutation_test"].to_dicts():
        line = np.polyfit([1, centre["correlation"]], [row["observed"], centre[row["measure"]]], 1)
        close([row["intercept"], row["p_value"]], [line[1], 1 / 40])


def test_each_shuffle_repeats_the_selection():
    noise = blob_table(40, 300, 2, gap=0)
    tables = discrim.analyze(
        noise, "y", method="opls", orthogonal=1, select=10, permutations=9, folds=3
    ).tables
    # Selection flatters Q², and must flatter the shuffles' just as much.
    assert tables["permutations"]["q2"][1:].mean() > 0.3
