import numpy as np
import pandas as pd
import pytest
from support import DATA, blobs, close

import discrim
from discrim import LinearDiscriminant, MixtureDiscriminant

PEER = pd.read_csv(DATA / "peers" / "mda.csv")
X, y = PEER.iloc[:, :3], PEER["y"]


def test_posteriors_match_mda():
    """To 0.01, since mda's divisor for the covariance is not n less the subclasses."""
    close(MixtureDiscriminant(2).fit(X, y).predict_proba(X)[:, 0], PEER["mda"], 0.01)


def test_one_subclass_is_the_linear_rule():
    for shape, amount in (((120, 4), 0), ((30, 80), 0.4)):
        X, y = blobs(*shape, gap=0.3)
        new = blobs(*shape, seed=1, gap=0.3)[0]
        close(
            MixtureDiscriminant(1, shrinkage=amount).fit(X, y).predict_proba(new),
            LinearDiscriminant(shrinkage=amount).fit(X, y).predict_proba(new),
            1e-6,
        )


def test_validation_finds_the_number_of_subclasses():
    model = MixtureDiscriminant().fit(X, y)
    assert model.subclass_labels_.tolist() == ["a", "a", "b", "b"]
    close(sorted(model.subclass_shares_), [0.4, 35 / 85, 50 / 85, 0.6], 0.02)
    assert MixtureDiscriminant().fit(*blobs(gap=2)).subclasses_ == 1


def test_a_small_class_gets_fewer_subclasses():
    labels = np.r_[["c"] * 2, y[2:]]
    assert (MixtureDiscriminant(5).fit(X, labels).subclass_labels_ == "c").sum() == 1


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_report_lists_the_subclasses(lang):
    result = discrim.analyze(PEER.drop(columns="mda"), "y", method="mixture", lang=lang)
    close(result.tables["subclasses"]["count"].sum(), 160)
    assert result.summary.accuracy > 0.95 and "EM" in result.text(full=True)
