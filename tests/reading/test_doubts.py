"""The policy: two signs settle, one sign is tried both ways, and only what matters is asked."""

import importlib
import pickle
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import ROOT, close

import discrim
from discrim import DiscrimError
from discrim.analysis.questions import _p_to_enter_last
from discrim.base.messages import Translator
from discrim.data import column_scan
from discrim.data.tables import table as tables
from discrim.data.tables.identifiers import _chance_of_so_few_ties, is_identifier_name

N = 80
RNG = np.random.default_rng(3)
SECOND = np.arange(N) >= N // 2
NOISE = pl.DataFrame(RNG.normal(size=(N, 2)).round(2), schema=["a", "b"]).with_columns(
    y=pl.Series(np.where(SECOND, "q", "p"))
)
MEASURED = (RNG.normal(50, 2, N) + 4 * SECOND).round(1)
EVERY_FOURTH = np.arange(N) % 4 == 0


def with_column(name, values, table=NOISE):
    return table.with_columns(pl.Series(name, values))


def with_cells(rows, cell):
    return with_column("m", np.where(rows, cell, MEASURED.astype(str)))


def shuffled(table):
    return table.sample(fraction=1, shuffle=True, seed=0)


def questions_of(table, run=discrim.analyze, **options):
    with pytest.raises(DiscrimError) as raised:
        run(table, "y", **options)
    return raised.value.questions


def roles_of(table, **options):
    columns = discrim.analyze(table, "y", **options).tables["columns"]
    return {column: (role, reason) for column, role, reason in columns.rows()}


def codes_of(result):
    return [notice.code.partition(".")[2] for notice in result.notices]


@pytest.mark.parametrize("order", [lambda table: table, shuffled])
@pytest.mark.parametrize(
    ("name", "values", "outcome"),
    [
        ("k", np.arange(N), "row_numbers"),
        ("dose", 1 + np.arange(N), "row_numbers"),
        ("PatientNo", 1000 + RNG.geometric(0.2, N).cumsum(), "two_signs"),
        ("住院号", 1000 + RNG.geometric(0.3, N).cumsum(), "two_signs"),
        ("ID", np.arange(N) + 0.5, "two_signs"),
        ("ID", [f"{at}/b" if at % 5 == 0 else f"{at // 2}.2" for at in range(N)], "two_signs"),
        ("Date of analysis", np.where(SECOND, 91111, 150311), "two_signs"),
        ("timestamp", 1.7e9 + RNG.exponential(300, N).cumsum(), "two_signs"),
        ("k", [f"{7 * at:04}" for at in range(N)], "two_signs"),
        ("V1", RNG.integers(1e5, 1e6, N), "one_sign"),
        ("trial", np.arange(N) % 20, "one_sign"),
        ("year", 1941 + np.arange(N), "asked"),
        ("depth", 1000 + 2 * np.arange(N), "asked"),
        ("age", 20 + np.arange(N) // 4, "asked"),
        ("k", 1000 + RNG.integers(1, 6, N).cumsum(), "asked"),
        ("k", 1000 + RNG.integers(20, 90, N).cumsum(), "asked"),
        ("k", 1.7e9 + RNG.exponential(300, N).cumsum(), "asked"),
        ("k", 20240101 + np.arange(N) // 30, "asked"),
        ("mouse", np.sort(np.r_[np.arange(N - 10) // 5, 0:5, 7:12]), "asked"),
        ("mouse", 101 + np.arange(N) // 5 + 92 * SECOND, "asked"),
        ("dose", 1 + np.arange(N) * 6 // N, "number"),
        ("age", np.sort(RNG.integers(18, 70, N)), "number"),
        ("time", np.sort(RNG.normal(5, 1, N)), "number"),
        ("NO", RNG.normal(900, 200, N).round(), "number"),
        ("ID_mm", RNG.normal(25, 2, N).round(2), "number"),
        ("信号", RNG.normal(1200, 300, N).round(), "number"),
        ("鞋号", RNG.integers(35, 46, N), "number"),
    ],
)
def test_a_column_is_judged_alike_in_any_order_of_the_rows(name, values, outcome, order):
    table = order(with_column(name, values))
    if outcome == "asked":
        [question] = questions_of(table)
        assert (question.kind, question.columns) == ("identifier", [name])
    else:
        role, reason = roles_of(table, independent_rows=True)[name]
        assert (role, reason) == ("predictor" if outcome == "number" else "identifier", outcome)


def test_the_test_for_too_few_ties_counts_the_pairs_and_keeps_its_level():
    from scipy.stats import binom

    values = RNG.integers(0, 60, 50)
    distances = np.abs(values[:, None] - values)[np.triu_indices(50, 1)]
    expected = binom.cdf((distances == 0).sum(), (distances <= 5).sum(), 1 / 11)
    close(_chance_of_so_few_ties(*np.unique(values, return_counts=True)), expected)
    samples = np.random.default_rng(0).normal(0, 60, (1000, 100)).round()
    p_values = [_chance_of_so_few_ties(*np.unique(row, return_counts=True)) for row in samples]
    assert np.mean(np.array(p_values) < 0.05) < 0.07


def test_the_p_value_to_enter_is_that_of_the_stepwise_table():
    table = with_column("m", MEASURED / 10 + NOISE["a"].to_numpy()).select("a", "m", "y")
    steps = discrim.analyze(table, "y", stepwise=True, f_enter=0.002, f_remove=0.001).tables[
        "stepwise"
    ]
    X = table.select(steps["variable"].to_list()).to_numpy()
    close(_p_to_enter_last(X, SECOND.astype(int)), steps["p_value"][-1])


def test_names_of_identifiers():
    assert all(map(is_identifier_name, ["id", "patient_id", "sampleID", "编号", "Sample Number"]))
    assert not any(map(is_identifier_name, ["acid", "ID_mm", "NO", "信号", "date"]))


DOUBTFUL = {
    "identifier": with_column("the year", 1941 + np.arange(N)),
    "code": with_cells(EVERY_FOURTH, "-99"),
    "word": with_cells(np.quantile(MEASURED, 0.55) > MEASURED, "ND"),
    "parentheses": with_cells(EVERY_FOURTH, [f"({value})" for value in MEASURED]),
    "class": with_column("m", MEASURED).with_columns(
        y=pl.when(pl.Series(EVERY_FOURTH)).then(pl.lit("NA")).otherwise("y")
    ),
}


@pytest.mark.parametrize("kind", DOUBTFUL)
def test_each_answer_settles_its_question_and_gives_the_figure_quoted(kind, tmp_path):
    table = DOUBTFUL[kind]
    [question] = questions_of(table)
    assert question.kind == kind
    assert questions_of(table, discrim.compare) == [question]
    for answer in question.answers:
        result = discrim.analyze(table, "y", **answer.options)
        assert not any("doubted" in code for code in codes_of(result))
        # With gaps to estimate, the analysis repeats its folds, and the trial does not.
        tolerance = 1e-12 if result.summary.validation == "loo" else 0.06
        assert result.summary.accuracy == pytest.approx(answer.accuracy, abs=tolerance)

        discrim.save(result.model, tmp_path / "model.json")
        again = discrim.predict(tmp_path / "model.json", table).predictions["posterior_p"]
        used = result.predictions["role"] != "excluded"
        close(again.filter(used), result.predictions["posterior_p"].filter(used))


def test_all_questions_come_in_one_message_whose_options_can_be_pasted(tmp_path, cli):
    table = DOUBTFUL["code"].with_columns(
        pl.Series("the year", 1941 + np.arange(N)), depth=1000 + 2 * pl.int_range(N)
    )
    with pytest.raises(DiscrimError) as raised:
        discrim.analyze(table, "y")
    error = pickle.loads(pickle.dumps(raised.value))
    assert [question.columns for question in error.questions] == [["the year"], ["depth"], ["m"]]
    assert 'add numeric=["the year"].' in str(error)
    assert "请加上 --exclude depth。" in Translator("zh", "command").say(error.message)

    sentences = Translator("en", "command").say(error.message).split(", add ")[1:]
    answers = [shlex.split(f"{sentence} ".split(". ")[0]) for sentence in sentences]
    table.write_csv(tmp_path / "a.csv")
    options = [*answers[0], *answers[2], *answers[5]]
    assert options == ["--id", "the year", "--exclude", "depth", "--missing-values", "-99"]
    shown = cli("analyze", tmp_path / "a.csv", "--target", "y", *options)
    assert "with 3 variables" in " ".join(shown.split())
    assert DiscrimError("no_data").questions == []


def test_a_doubt_that_changes_nothing_is_told_once_but_a_changed_row_is_asked_about():
    strong = with_column("m", MEASURED + 20 * SECOND).with_columns(year=1941 + pl.int_range(N))
    result = discrim.analyze(strong, "y")
    assert "year" not in result.model.feature_names_in_
    assert [code for code in codes_of(result) if "identifier" in code] == ["doubted_identifier"]

    # Between the classes in m, and with a year that points to the farther of them.
    new_row = pl.DataFrame({"a": 0.0, "b": 0.0, "y": None, "m": 61.5, "year": 2021})
    [question] = questions_of(pl.concat([strong, new_row], how="vertical_relaxed"))
    assert question.changed_rows == 1


def test_the_only_predictor_is_asked_about():
    [question] = questions_of(NOISE.select("y", year=1941 + pl.int_range(N)))
    assert question.answers[0].accuracy == 0.5


def test_a_code_is_a_gap_only_in_the_columns_that_have_it():
    table = with_cells(EVERY_FOURTH, "0").with_columns(smokes=pl.int_range(N) % 3 // 2)
    [question] = questions_of(table)
    assert question.answers[1].options == {"missing_values": ["m=0"]}
    result = discrim.analyze(table, "y", missing_values="m=0")
    clean = table.with_columns(pl.col("m").cast(float).replace(0, None))
    close(result.predictions["posterior_p"], discrim.analyze(clean, "y").predictions["posterior_p"])
    for option in ({"missing_values": "y=0"}, {"unsigned": "y"}):
        with pytest.raises(DiscrimError, match="'y', which is not a numeric variable"):
            discrim.analyze(table, "y", **option)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (np.r_[RNG.integers(1, 6, N - 6), [9] * 6], ["9"]),
        (np.r_[RNG.integers(18, 80, N - 6), [-9] * 3, [-8] * 3], ["-9", "-8"]),
        (np.r_[MEASURED[:-6], [-99] * 3, [999] * 3], ["-99", "999"]),
        (np.r_[MEASURED[:-1], 999], None),
        (np.resize([0, 1, 10, 100, 1000], N), None),
        (np.resize([-1, 0, 1], N), None),
        (np.resize([-10, 0, 10, 20], N), None),
        (RNG.exponential(20, N).round(1) * EVERY_FOURTH, None),
        ([f"({-value})" if value < 0 else str(value) for value in RNG.normal(20, 40, N)], None),
    ],
)
def test_which_cells_are_doubted(values, codes):
    table = with_column("m", values, with_column("strong", np.arange(N) % 7 / 7 + 40 * SECOND))
    notices = [each for each in discrim.analyze(table, "y").notices if "doubted" in each.code]
    assert [each.fields["values"] for each in notices] == ([codes] if codes else [])


def test_na_is_no_class_where_it_marks_gaps_and_a_class_where_its_rows_are_distinct():
    table = DOUBTFUL["class"].with_columns(pl.col("a").cast(str))
    table[1, "a"] = "NA"
    result = discrim.analyze(table, "y")
    assert result.model.classes_.tolist() == ["p", "q"]
    assert "unknown_classes" not in codes_of(discrim.predict(result.model, table))

    distinct = DOUBTFUL["class"].with_columns(pl.col("a") + pl.Series(3 * EVERY_FOURTH))
    result = discrim.analyze(distinct, "y")
    assert result.summary.classes == 3
    assert codes_of(result).count("missing_word_as_class") == 1


def test_a_long_table_in_many_pieces_is_judged_by_a_sample(monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "_PIECE_CELLS", 1)
    monkeypatch.setattr(column_scan, "MEMORY_BYTES", 0)
    n = 9000
    table = pl.DataFrame({"a": RNG.normal(size=n), "y": np.arange(n) * 2 // n})
    assert roles_of(shuffled(table.with_row_index("k")))["k"] == ("identifier", "row_numbers")
    # The code is only in the last rows.
    coded = table.with_columns(
        m=pl.when(pl.int_range(n) > 7000).then(-99).otherwise(pl.col("a") ** 2)
    )
    coded.write_parquet(tmp_path / "a.parquet")
    [question] = questions_of(tmp_path / "a.parquet")
    assert question.values == ["-99"]


def test_every_column_has_a_role_and_a_reason_in_the_report(tmp_path):
    table = NOISE.with_columns(
        name=pl.format("<s{}>", pl.int_range(N)),
        no=pl.int_range(N),
        site=pl.int_range(N) // 4,
        w=1 + pl.int_range(N) % 2,
        note=pl.lit("x"),
        void=None,
    )
    assert roles_of(table, groups="site", weights="w", exclude="b") == {
        "a": ("predictor", "number"),
        "b": ("unused", "excluded"),
        "y": ("class", "given"),
        "name": ("identifier", "names_rows"),
        "no": ("identifier", "row_numbers"),
        "site": ("group", "given"),
        "w": ("weight", "given"),
        "note": ("unused", "text"),
        "void": ("unused", "empty"),
    }
    split = with_column("part", np.where(EVERY_FOURTH, "test", "train"), table)
    roles = roles_of(split, predictors="a", split="part", id="no")
    assert [roles[name] for name in ("a", "b", "part", "no")] == [
        ("predictor", "named"),
        ("unused", "not_listed"),
        ("split", "given"),
        ("identifier", "given"),
    ]
    text = discrim.analyze(table, "y", exclude="site").text(full=True)
    assert "The role of each column" in text and "It numbers the rows" in text
    assert "columns" in discrim.compare(NOISE, "y", validate="holdout").tables


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("column_reading")


def test_ordinary_tables_lose_nothing_and_are_seldom_asked(simulation):
    counts = simulation.ordinary_tables(76, seed=1)
    assert counts["rows lost"] == counts["columns lost"] == 0
    assert counts["irrelevant asked"] <= 2


def test_a_leak_does_not_inflate_the_headline_nor_a_mark_pass_in_silence(simulation):
    assert simulation.leaking_tables(28, seed=1)["inflated"] == 0
    assert simulation.marked_tables(18, seed=1)["silent"] == 0


# Questions about tables with groups, and several questions at once


def replicated(crosses_classes):
    """Twenty groups of four like rows, numbered so that the number gives the class away."""
    rng = np.random.default_rng(0)
    number = np.arange(N) // 4
    X = rng.normal(size=(20, 8))[number] + 0.7 * rng.normal(size=(N, 8))
    second = SECOND ^ (crosses_classes & (np.arange(N) % 16 == 0))
    return pl.DataFrame(X).with_columns(y=np.where(second, "q", "p"), fish=number + 1)


@pytest.mark.parametrize("crosses_classes", [False, True])
def test_a_question_about_a_column_of_groups_quotes_what_each_option_gives(crosses_classes):
    table = replicated(crosses_classes)
    (question,) = questions_of(table)
    for answer in question.answers:
        summary = discrim.analyze(table, "y", **answer.options).summary
        assert summary.grouped == (answer.reading == "identifier")
        assert answer.accuracy == pytest.approx(summary.accuracy)


def test_a_doubt_that_an_answer_would_uncover_is_asked_at_once():
    table = with_column("m", np.where(np.arange(N) % 8 == 1, -999, MEASURED + 6 * SECOND))
    table = table.with_columns(y=np.where(np.arange(N) % 7 == 0, "NA", table["y"].to_numpy()))
    assert [found.kind for found in questions_of(table)] == ["code", "class"]
    assert [found.kind for found in questions_of(table, missing_values="-999")] == ["class"]
    assert "missing_word_as_class" in codes_of(discrim.analyze(table, "y", numeric="m"))


def test_specimens_with_unequal_numbers_of_rows_are_no_measurement():
    table = replicated(False).filter(np.arange(N) % 7 > 0)
    in_turn = table.with_columns(y=pl.col("fish") % 2)
    assert roles_of(shuffled(in_turn))["fish"][0] == "group"
    (question,) = questions_of(shuffled(table.with_columns(pl.col("fish") * 10)))
    assert question.columns == ["fish"]


@pytest.mark.parametrize("cell", [[1, 2], {"a": 1}, {1}, np.zeros(2)])
def test_a_pandas_column_of_containers_is_left_out_as_text(cell):
    table = pd.DataFrame(NOISE.to_dict(as_series=False)).assign(z=[None] + [cell] * (N - 1))
    assert roles_of(table)["z"] == ("unused", "text")
    with pytest.raises(DiscrimError, match="'z' should hold numbers"):
        discrim.analyze(table, "y", numeric="z")


def test_the_answer_for_a_column_with_a_comma_in_its_name_can_be_given():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    lengths = (100 + 4 * y + rng.normal(size=120)).round(2)
    lengths[:8] = 0
    table = pl.DataFrame({"length, mm": lengths, "change": rng.normal(size=120), "y": y})
    with pytest.raises(DiscrimError) as raised:
        discrim.analyze(table, "y")
    options = raised.value.questions[0].answers[1].options
    assert options == {"missing_values": ["length mm=0"]}
    assert discrim.analyze(table, "y", **options).summary.rows == 112
