"""On the score plot in HTML, each point carries the name of its own row."""

import re

import numpy as np
import pandas as pd
import pytest
from support import blob_table

import discrim


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (3, {}),
        (2, {"transform": "ranks", "balance": "smote"}),
        (3, {"validate": "holdout", "stepwise": True}),
    ],
)
def test_a_point_names_the_row_that_has_its_score(classes, options, tmp_path):
    table = blob_table(90, 4, classes, gap=2.0)
    table = pd.concat([table.head(20), table], ignore_index=True)  # Copies count as one point.
    table.loc[3, "x0"], table.loc[50, "y"] = None, None
    table.insert(0, "id", [f"<s{at}>" for at in range(len(table))])
    table.to_csv(tmp_path / "a.csv", index=False)
    result = discrim.analyze(tmp_path / "a.csv", "y", **options)
    result.save(tmp_path / "a.html")
    pattern = r'data-name="\D+(\d+) · &lt;s(\d+)&gt; · ([^"]+)" style="left:([\d.]+)%'
    found = re.findall(pattern, (tmp_path / "a.html").read_text(encoding="utf-8"))
    rows, places, labels, lefts = map(np.array, zip(*found, strict=True))
    named = result.predictions[places.astype(int)]
    assert len(found) > 50 and (rows.astype(int) == places.astype(int) + 2).all()
    assert (named["y"].to_numpy() == labels).sum() == len(found) - 1 and "50" in places
    assert np.corrcoef(named["score_1"], lefts.astype(float))[0, 1] > 0.9999
