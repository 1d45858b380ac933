from sklearn.datasets import make_circles
from support import EXAMPLES, blob_table, close

import discrim


def test_compare_recommends_the_simplest_good_method():
    result = discrim.compare(EXAMPLES / "iris.csv", "Species")
    table = result.tables["comparison"]
    assert result.summary.method == "linear" and table["accuracy"].count() == 12
    alone = discrim.analyze(EXAMPLES / "iris.csv", "Species", method="quadratic", folds=10)
    close(table.filter(method="quadratic")["accuracy"], alone.summary.accuracy)
    assert result.tables["disagreements"].height == result.summary.disagreements > 0
    X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    assert discrim.compare({"a": X[:, 0], "b": X[:, 1], "y": y}, "y").summary.method == "quadratic"


def test_compare_says_why_a_method_cannot_be_fitted():
    result = discrim.compare(blob_table(36, 14), "y")
    assert result.tables["comparison"].filter(method="quadratic")["accuracy"].to_list() == [None]
    assert "Quadratic is not available. Class 'c0' has" in result.text()
