"""Identifiers are no predictors, and rows that share one are held out together."""

import numpy as np
import pytest
from support import blob_table, close

import discrim

RNG = np.random.default_rng(1)
SORTED = blob_table(80, classes=2, gap=0).sort_values("y", ignore_index=True)
SUBJECTS = blob_table(30, 12, 2, gap=0).assign(subject_id=np.arange(30))
REPEATED = SUBJECTS.loc[SUBJECTS.index.repeat(3)].reset_index(drop=True)
REPEATED.iloc[:, :12] += RNG.normal(size=(90, 12)) * 0.3


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (REPEATED, {}),
        (REPEATED.assign(trial=np.arange(90) % 15), {}),
        (REPEATED, {"predictors": "x0..x11"}),
        (REPEATED.assign(subject_id=REPEATED["subject_id"].map("s{}".format)), {}),
        (REPEATED.rename(columns={"subject_id": "k"}), {"id": "k"}),
        (REPEATED.set_index("subject_id").rename_axis("k"), {}),
    ],
)
def test_a_repeated_identifier_groups_the_rows(table, options):
    result = discrim.analyze(table, "y", validate="loo", **options)
    expected = discrim.analyze(REPEATED, "y", validate="loo", groups="subject_id")
    assert result.predictions["validated"].equals(expected.predictions["validated"])
    assert "90 samples were treated as 30 groups" in " ".join(map(str, result.notices))
    alone = discrim.analyze(table, "y", independent_rows=True, **options)
    assert not alone.summary.grouped and alone.summary.accuracy > result.summary.accuracy


def test_grouping_breaks_nothing():
    assert discrim.compare(REPEATED, "y").summary.grouped
    assert discrim.analyze(REPEATED, "y", validate="none").summary.rows == 90
    fresh = REPEATED.copy()
    fresh.iloc[:, :12] = RNG.normal(size=(90, 12))
    assert discrim.analyze(REPEATED, "y", test=fresh).metrics["held_out"].n == 90
    gaps = REPEATED.assign(subject_id=REPEATED["subject_id"].where(lambda ids: ids > 1))
    assert "90 samples were treated as 34 groups" in " ".join(
        map(str, discrim.analyze(gaps, "y").notices)
    )
    for ids in (SORTED.groupby("y").cumcount(), SORTED["y"]):
        assert not discrim.analyze(SORTED.assign(batch_id=ids), "y").summary.grouped


def test_a_named_index_names_the_rows():
    table = SORTED.set_index(RNG.normal(size=80).round(4)).rename_axis("tag")
    result = discrim.analyze(table, "y")
    assert result.summary.variables == 4
    close(result.predictions["tag"], table.index)
    assert set(result.tables["misclassified"]["id"].cast(float)) <= set(table.index)
