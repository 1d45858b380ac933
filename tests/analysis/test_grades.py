"""Classes that are grades: their order, and the measures of how near a prediction is."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn.metrics import cohen_kappa_score
from support import DATA, blob_table, close, read_json

import discrim
from discrim.validation.grades import grade_agreement

FROM_R = read_json(DATA / "papers" / "kappa.json")
GRADES = ["none", "weak", "moderate", "strong"]


def table_with(confusion):
    """Training rows that are all classified rightly, and test rows with this confusion matrix."""
    pairs = [(grade, grade, "train") for grade in range(4) for _ in range(8)]
    for (actual, given), count in np.ndenumerate(confusion):
        pairs += [(actual, given, "test")] * count
    actual, given, part = zip(*pairs, strict=True)
    noise = np.random.default_rng(0).normal(size=(2, len(pairs)))
    grades = np.take(GRADES, actual)
    return pd.DataFrame({"a": given + 0.05 * noise[0], "b": noise[1], "y": grades, "part": part})


def measures(result, sample="held_out"):
    rows = result.tables["metrics"].filter(sample=sample, scope="overall")
    return {name: rest for name, *rest in rows["metric", "value", "low", "high"].rows()}


def analyzed(table, **options):
    return discrim.analyze(table, "y", split="part", independent_rows=True, **options)


def test_the_measures_match_r_and_are_saved_with_the_model(tmp_path):
    table = table_with(FROM_R["matrix"])
    result = analyzed(table, order=GRADES)
    discrim.save(result.model, tmp_path / "model.json")
    again = discrim.predict(tmp_path / "model.json", table[table.part == "test"])
    for found in (measures(result), measures(again)):
        within = FROM_R["within_one"]
        close(found["within_one"], [within["share"], *within["clopper_pearson95"]])
        for kind in ("linear", "quadratic"):
            close(found[f"kappa_{kind}"], [FROM_R[kind]["kappa"], *FROM_R[kind]["ci95"]])
    assert measures(result, "training")["kappa_linear"] == [1, None, None]
    assert "test_rows" not in result.tables  # They are too many to list.


def test_every_table_and_chart_is_in_order_and_the_rule_is_the_same():
    table = table_with(FROM_R["matrix"])
    plain, graded = analyzed(table), analyzed(table, order=",".join(GRADES))
    assert "within_one" not in measures(plain)
    assert graded.predictions["predicted"].equals(plain.predictions["predicted"])
    for key in ("group_statistics", "centroids", "classification_functions", "roc"):
        assert graded.tables[key]["class"].unique(maintain_order=True).to_list() == GRADES
    assert graded.tables["confusion"]["predicted"][:4].to_list() == GRADES
    for key in ("scores", "roc", "confusion"):
        texts = [each.get_text() for each in graded.figures()[key].findobj(Text)]
        named = [grade for text in texts for grade in GRADES if text.startswith(grade)]
        assert list(dict.fromkeys(named)) == GRADES, key


def test_an_ordered_categorical_implies_it_and_an_absent_grade_keeps_its_place():
    table = table_with(FROM_R["matrix"])
    scale = ["none", "weak", "fair", "moderate", "strong"]
    result = analyzed(table.assign(y=pd.Categorical(table.y, scale, ordered=True)))
    tested = (table.part == "test").to_numpy()
    predicted = result.predictions["predicted"].to_numpy()[tested]
    expected = cohen_kappa_score(table.y[tested], predicted, labels=scale, weights="quadratic")
    close(measures(result)["kappa_quadratic"][0], expected)
    unordered = analyzed(table.assign(y=pd.Categorical(table.y, scale)))
    assert "within_one" not in measures(unordered)
    merged = analyzed(table.assign(y=pd.Categorical(table.y, scale, True)), versus_rest="weak")
    assert "within_one" not in measures(merged)


def test_priors_and_costs_in_a_list_keep_their_meaning():
    options = {"priors": [0.7, 0.2, 0.1], "costs": [[0, 1, 5], [1, 0, 1], [2, 1, 0]]}
    plain = discrim.analyze(blob_table(), "y", **options)
    graded = discrim.analyze(blob_table(), "y", order=["c2", "c0", "c1"], **options)
    assert graded.predictions["predicted"].equals(plain.predictions["predicted"])
    close(graded.predictions["posterior_c0"], plain.predictions["posterior_c0"])
    assert "c0=0.7" in graded.text(full=True)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"order": "c0,c1"}, "Add one for: c2"),
        ({"order": "c0,c1,c2,c3"}, "'c3', which is not a class"),
        ({"order": "c0,c1,c1,c2"}, "'c1' twice"),
        ({"order": "c0,c1,c2", "versus_rest": "c0"}, "cannot be used together"),
    ],
)
def test_a_wrong_order_is_refused(options, complaint):
    with pytest.raises(discrim.DiscrimError, match=complaint):
        discrim.analyze(blob_table(), "y", **options)


def test_the_order_may_name_a_class_that_is_left_out():
    result = discrim.analyze(blob_table(), "y", order="c2,c1,c0", classes="c0,c2")
    found = measures(result)
    close(found["within_one"][0], found["accuracy"][0])


def test_grouped_rows_count_for_less():
    confusion, ranks = np.array(FROM_R["matrix"], float), np.arange(4)
    whole, quarter = (grade_agreement(confusion, ranks, n)["kappa_linear"] for n in (110, 27.5))
    close(quarter.high - quarter.low, 2 * (whole.high - whole.low))
    assert np.isnan(grade_agreement(np.diag([5.0, 0, 0, 0]), ranks, 5)["kappa_linear"].value)


def test_a_few_test_rows_are_listed_with_the_size_of_each_miss():
    confusion = np.eye(4, dtype=int)
    confusion[0, 2] = confusion[3, 2] = 1
    result = analyzed(table_with(confusion), order=GRADES)
    assert result.tables["test_rows"]["actual"].to_list() == ["none", *GRADES, "strong"]
    assert "Too high by 2" in result.text() and "偏低 1 级" in result.text("zh")
    assert result.text("zh", full=True).count("回判") == 1
