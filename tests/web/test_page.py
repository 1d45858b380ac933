"""The page's main paths, through a real Chromium."""

import re

import pandas as pd
from browsing import (
    choose_method,
    download,
    has_role,
    more,
    on,
    press,
    shows,
)
from support import EXAMPLES, blob_table, read_json


def test_the_whole_path_in_chinese_equals_the_command_line(visit, cli, tmp_path):
    wine = pd.read_csv(EXAMPLES / "wine_zh.csv")
    wine.insert(0, "序号", range(1, 179))
    wine.loc[[3, 100], "种类"] = None
    wine.to_excel(tmp_path / "红酒.xlsx", sheet_name="数据", index=False, startrow=2)
    page = visit("zh-CN")
    page.set_input_files("#file", tmp_path / "红酒.xlsx")
    shows(page, "#preview-title", "红酒.xlsx：178 行，15 列")
    shows(page, "#layout", "表头在第 3 行")
    page.select_option("#target", "种类")
    shows(page, "#class-counts", "琴酒 n = 58")
    shows(page, "#predictor-count", "13/14")
    page.select_option("#validate", "holdout")
    assert page.input_value("#train_share") == "0.7"
    more(page)
    page.get_by_label("琴酒 → 雪莉").fill("5")
    page.select_option("#priors", "given")
    page.click("#analyze")
    shows(page, "#report .lead", "预计判别准确率")
    page.wait_for_function("() => document.querySelector('#report img').naturalWidth")

    options = (
        "--target",
        "种类",
        "--validate",
        "holdout",
        "--cost",
        "琴酒:雪莉=5",
        "--priors",
        "equal",
        "--lang",
        "zh",
    )
    cli("analyze", "红酒.xlsx", *options, "--predictions", "cli.csv", "--out", "cli.json")
    predictions = download(page, "predictions_csv", tmp_path)
    assert predictions.read_bytes() == (tmp_path / "cli.csv").read_bytes()
    page_tables = read_json(download(page, "json", tmp_path))["tables"]
    cli_tables = read_json("cli.json")["tables"]
    assert page_tables | {"settings": 0} == cli_tables | {"settings": 0}
    for ending in ("docx", "xlsx", "html"):
        assert download(page, ending, tmp_path).name == f"红酒-报告.{ending}"
    model = download(page, "model", tmp_path)

    page.reload()
    shows(page, "#report .lead", "预计判别准确率")
    page.click("#language")
    shows(page, "#report .lead", "Expect about")
    page.click("#change")
    shows(page, "#class-counts", "琴酒 n = 58")
    assert page.get_by_label("琴酒 → 雪莉").input_value() == "5"
    assert page.input_value("#validate") == "holdout"

    later = visit()
    later.set_input_files("#model-file", model)
    later.get_by_label("酒精", exact=True).fill("x")
    later.keyboard.press("Enter")
    shows(later, "#sample-fields .problem", "'x' is not a number")
    for name, value in wine.iloc[3, 1:-1].items():
        later.get_by_label(name, exact=True).fill(str(value))
    later.keyboard.press("Enter")
    shows(later, "#verdict h3", "Class: 琴酒")
    later.set_input_files("#batch-file", tmp_path / "红酒.xlsx")
    shows(later, "#report", "A saved model classified 178 samples")


def test_an_error_lands_beside_its_field_with_the_choices_kept(visit):
    page = visit()
    page.click("[data-example=iris]")
    shows(page, "#class-counts", "setosa n = 50")
    choose_method(page, "quadratic")
    more(page)
    page.select_option("#priors", "given")
    page.locator("#prior-grid input").first.fill("0.9")
    page.click("#analyze")
    shows(page, "[data-field=priors] .problem", "must sum to 1")
    assert page.is_checked("[value=quadratic]")
    page.select_option("#priors", "equal")
    page.click("#compare")
    shows(page, "#report .lead", "The recommended method")
    page.go_back()
    shows(page, "#class-counts", "setosa n = 50")
    assert page.input_value("#priors") == "equal"


def test_pasted_hostile_text_by_keyboard_on_a_narrow_screen(visit):
    table = (
        blob_table()
        .replace("c0", "<img src=x onerror=alert(1)>")
        .rename(columns={"x0": "<b>x</b>"})
    )
    page = visit(viewport={"width": 375, "height": 700})
    page.fill("#paste", table.to_csv(sep="\t", index=False))
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    shows(page, "#preview", "<b>x</b>")
    page.focus("#target")
    page.keyboard.press("End")
    shows(page, "#class-counts", "<img src=x")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.press("#analyze", "Enter")
    shows(page, "#report", "<img src=x")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_misread_file_is_corrected_in_the_preview(visit, tmp_path):
    table = blob_table(40, 500).replace("c0", "紅酒")
    (tmp_path / "a.csv").write_bytes(
        table.to_csv(index=False).replace("x1,", "x0,", 1).encode("big5")
    )
    page = visit()
    page.set_input_files("#file", tmp_path / "a.csv")
    shows(page, "#file-card .problem", "same name, 'x0'")
    press(page, "Use “Repeated column names: Number them”")
    shows(page, "#preview-title", "501 columns")
    page.fill("#encoding", "big5")
    page.keyboard.press("Enter")
    shows(page, "#layout", "big5")
    page.select_option("#target", "y")
    shows(page, "#class-counts", "紅酒")
    page.fill("#predictor-filter", "x4")
    page.click("#tick-none")
    shows(page, "#predictor-count", "389 of 500")
    page.click("#analyze")
    shows(page, "#report", "with 389 variables")


def test_a_question_is_answered_by_a_button(visit, tmp_path):
    table = blob_table(80, classes=2, gap=0).sort_values("y")
    table.assign(year=range(1941, 2021), depth=range(1000, 1160, 2)).to_csv(
        tmp_path / "a.csv", index=False
    )
    page = visit()
    page.set_input_files("#file", tmp_path / "a.csv")
    page.select_option("#target", "y")
    shows(page, "#class-counts", "c0")
    shows(page, "#questions", "Is 'year' a measurement")
    shows(page, "#preview th:has-text('year')", "see the question below")
    page.click("#analyze")
    on(page, "#questions button:focus").to_have_count(1)
    questions = page.locator(".question")
    on(page, ".question li").to_have_text([re.compile(r"estimated accuracy \d+%")] * 4)
    questions.filter(has_text="depth").get_by_role("button", name="identifier").click()
    questions.filter(has_text="year").get_by_role("button", name="measurement").click()
    has_role(page, "year", "measurement")
    on(page, ".question").to_have_count(0)
    page.click("#analyze")
    shows(page, "#report", "with 5 variables")


def test_long_work_can_be_cancelled_and_does_not_hold_up_another_tab(visit):
    slow = visit()
    slow.click("[data-example=sonar]")
    more(slow, "stepwise", "validation")
    slow.check("#stepwise")
    slow.fill("#permutations", "1900")
    slow.click("#analyze")
    shows(slow, "#busy[open]", "Permuting")
    other = slow.context.new_page()
    other.goto(slow.url.partition("#")[0])
    other.click("[data-example=drought]")
    other.click("#analyze")
    shows(other, "#report .lead", "92.9%")
    with slow.expect_response(lambda response: response.request.method == "DELETE") as stopped:
        slow.click("#cancel")
    shows(slow, "#class-counts", "M n = 111")
    assert slow.input_value("#permutations") == "1900"
    assert stopped.value.json()["cancelled"]
