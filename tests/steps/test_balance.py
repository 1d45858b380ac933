import numpy as np
import pytest
from support import blob_table, close

import discrim


@pytest.mark.parametrize("balance", ["undersample", "smote", "easy-ensemble"])
def test_balancing_finds_a_rare_class(balance, tmp_path):
    table = blob_table(600, classes=2, gap=0)
    table["y"] = np.where(np.arange(600) < 30, "rare", "common")
    table.loc[:29, "x0"] += 1.5
    plain, balanced = discrim.analyze(table, "y"), discrim.analyze(table, "y", balance=balance)
    assert plain.notices[0].code == "notice.missed_classes"
    assert balanced.metrics["held_out"].rates["recall"].values[1] > 0.6
    assert balanced.metrics["held_out"].n == 600, "held-out rows are never resampled"
    assert "notice.balanced" in [each.code for each in balanced.notices]
    discrim.save(balanced.model, tmp_path / "model.json")
    close(
        discrim.load(tmp_path / "model.json").predict_proba(table)[:, 1],
        balanced.predictions["posterior_rare"],
    )
