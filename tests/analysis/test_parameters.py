"""Analyses from given means and covariances."""

import numpy as np
import polars as pl
import pytest
from support import EXAMPLES, close, read_json, reference

import discrim

pytestmark = pytest.mark.filterwarnings("ignore::discrim.DiscrimWarning")
INSECTS = EXAMPLES / "insects.csv"
HEAD = "kind,name,a,b\nmean,f,6,5\nmean,m,8,6\n"
COMMON = "covariance,,9,2\ncovariance,,2,4\n"


@pytest.fixture
def sheet(tmp_path):
    def write(text):
        (path := tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
        return path

    return write


def worked(result, step, row):
    return result.tables["steps"].filter(step=step, row=row)["value"]


@pytest.mark.parametrize(
    ("options", "printed", "classes"),
    [
        ({}, [-0.053125, 0.225], ["雄虫", "雌虫"]),
        (
            {"method": "distance", "covariance": "separate"},
            [-0.03848214, 0.2928795],
            ["雄虫", "雌虫"],
        ),
        ({"method": "quadratic"}, [-0.45182143, -0.12045982], ["雄虫", "雄虫"]),
    ],
)
def test_the_insects_have_the_textbook_values(options, printed, classes):
    result = discrim.analyze(parameters=INSECTS, **options)
    close(worked(result, "textbook_function", "w"), printed, 1e-7)
    assert result.predictions["predicted"].to_list() == classes


def test_priors_and_costs_move_the_cutoff():
    result = discrim.analyze(parameters=INSECTS, priors="雌虫=0.4,雄虫=0.6", costs=["雌虫:雄虫=3"])
    close(worked(result, "textbook_function", "cutoff"), [np.log(0.6 / (0.4 * 3))] * 2)
    assert result.predictions["predicted"].to_list() == ["雌虫", "雌虫"]
    close(result.predictions["posterior_雌虫"][1], 1 / (1 + 1.5 * np.exp(-0.225)))


@pytest.mark.parametrize(
    "rest",
    [
        "协方差,,9,\n,,2,4\n",
        "inverse,,0.125,-0.0625\n,,,0.28125\n",
        "count,f,3\ncount,m,3\nscatter,,36,8\nscatter,,8,16\n",
        "count,f,4\ncount,m,4\ncovariance,f,10,2\n,,2,5\n\ncovariance,m,8,2\n,,2,3\n",
    ],
)
def test_every_way_to_write_one_covariance_agrees(sheet, rest):
    result = discrim.analyze({"b": [5.6], "a": [7.2]}, parameters=sheet(HEAD + rest))
    close(worked(result, "textbook_function", "w"), [-0.053125])


@pytest.mark.parametrize("method", ["linear", "quadratic", "fisher"])
def test_a_table_s_own_moments_give_its_analysis(method):
    _, X, y = reference("iris")
    lines = []
    for label, rows in X.groupby(y):
        lines += [("mean", label, *rows.mean()), ("count", label, 50.0, None, None, None)]
        lines += [("covariance", label, *row) for row in rows.cov().to_numpy()]
    sheet = pl.DataFrame(lines, ["kind", "name", *X.columns], orient="row")
    given = discrim.analyze(X, parameters=sheet, method=method)
    fitted = discrim.analyze(EXAMPLES / "iris.csv", "Species", method=method)
    assert given.predictions["predicted"].equals(fitted.predictions["predicted"])
    for key, column in (("eigenvalues", "eigenvalue"), ("manova", "F"), ("box_m", "M")):
        close(given.tables[key][column], fitted.tables[key][column])


def test_without_counts_there_are_no_tests_and_no_sizes():
    tables = discrim.analyze(parameters=INSECTS).tables
    assert not {"manova", "univariate", "wilks", "pairwise"} & tables.keys()
    assert tables["group_statistics"]["count"].count() == 0


def test_without_samples_the_means_are_classified(sheet):
    result = discrim.analyze(parameters=sheet(HEAD), method="distance", covariance="identity")
    assert result.predictions["predicted"].to_list() == ["f", "m"]
    assert "notice.means_classified" in [each.code for each in result.notices]


@pytest.mark.parametrize(
    ("text", "options", "code"),
    [
        (HEAD, {}, "sheet_needs_covariance"),
        (HEAD[14:] + COMMON, {}, "sheet_needs_header"),
        (HEAD + "average,x,1,2\n", {}, "sheet_unknown_kind"),
        (HEAD + "mean,f,1,2\n", {}, "sheet_repeats"),
        (HEAD + "mean,x,1,\n", {}, "sheet_bad_mean"),
        (HEAD + "covariance,,9,two\n", {}, "sheet_not_a_number"),
        (HEAD + "covariance,,9,2\n", {}, "sheet_not_square"),
        (HEAD + "covariance,,9,2\n,,3,4\n", {}, "sheet_not_symmetric"),
        (HEAD + "covariance,,1,2\n,,2,1\n", {}, "sheet_not_positive"),
        (HEAD + "covariance,,1,\n,,,1\n", {}, "sheet_matrix_gap"),
        (HEAD + "covariance,x,9,2\n,,2,4\n", {}, "sheet_unknown_class"),
        (HEAD + "covariance,f,9,2\n,,2,4\n", {}, "sheet_lacks_covariance"),
        (HEAD + "scatter,,9,2\n,,2,4\n", {}, "sheet_scatter_needs_counts"),
        (HEAD + COMMON + "count,f,5\n", {}, "sheet_bad_counts"),
        (HEAD + COMMON, {"folds": 5}, "needs_training_rows"),
        (HEAD + COMMON, {"balance": "smote"}, "needs_training_rows"),
        (HEAD + COMMON, {"method": "density"}, "method_needs_rows"),
        (HEAD + COMMON, {"method": "pls"}, "method_needs_rows"),
        (HEAD + COMMON, {"cutoff": "youden", "positive": "f"}, "youden_needs_rows"),
    ],
)
def test_refusals(sheet, text, options, code):
    with pytest.raises(discrim.DiscrimError) as raised:
        discrim.analyze(parameters=sheet(text), **options)
    assert raised.value.message.code == f"error.{code}"


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_command_gives_every_output_and_a_model(cli, lang, tmp_path):
    outs = [word for kind in ("html", "docx", "xlsx", "json") for word in ("--out", f"r.{kind}")]
    text = cli("analyze", "--parameters", INSECTS, "--save", "m.json", "--lang", lang, *outs)
    assert "-0.053125" in text
    command = read_json(tmp_path / "r.json")["tables"]["settings"][0]["command"]
    assert command.startswith("discrim analyze --parameters")
    assert discrim.load("m.json").predict(pl.DataFrame({"体长": [7.2], "翅长": [5.6]})) == ["雄虫"]
