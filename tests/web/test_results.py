"""Steps 3 and 4: each names the model that it shows, and offers only what that model can give."""

import re

import pandas as pd
from browsing import (
    analyse,
    cancelling,
    choose_method,
    choose_target,
    classify,
    download,
    drop,
    example,
    give,
    more,
    on,
    press,
    settle,
    shows,
    unfold,
)
from support import EXAMPLES, blob_table

IRIS = pd.read_csv(EXAMPLES / "iris.csv")
ROWS = "table[data-key=comparison] tbody tr"


def compare(page, candidates):
    more(page, "validation")
    page.fill("#candidates", candidates)
    analyse(page, button="#compare")


def at_step_4(visit, locale="en-GB"):
    page = example(visit(locale))
    analyse(page)
    page.click("#use")
    on(page, "#sample").to_be_visible()
    return page


def test_the_recommendation_and_a_row_open_with_their_own_figures(visit):
    page = example(visit(), "sonar")
    page.select_option("#validate", "holdout")
    analyse(page, "The recommended method", "#compare")
    for text, opener in (("*", "#recommended"), ("Linear", f"{ROWS}:has-text('Linear') button")):
        row = page.locator(ROWS).filter(has_text=text).first
        _training, figure, *_ = re.findall(r"\d+\.\d%", row.inner_text())
        page.click(opener)
        on(page, "#use").to_be_visible()
        shows(page, "#report .lead", figure)
        page.click("#to-comparison")
    page.click("#change")
    on(page, "[value=linear]").to_be_checked()
    on(page, "#more-set").to_be_empty()


def test_a_cancelled_full_report_leaves_the_earlier_model_under_its_own_name(visit):
    page = example(visit())
    analyse(page)
    page.click("#change")
    compare(page, "linear; quadratic")
    page.reload()
    quadratic = page.locator(ROWS).filter(has_text="Quadratic").get_by_role("button")
    with cancelling(page, "**/orders?*"):
        quadratic.click()
    page.click("#step-use")
    shows(page, "#context", "Linear")
    shows(page, "#model-about", "linear")
    page.go_back()
    quadratic.click()
    page.click("#use")
    shows(page, "#context", "Quadratic")
    shows(page, "#model-about", "quadratic")


def test_a_comparison_takes_sections_and_downloads_under_its_own_name(visit, tmp_path):
    page = example(visit())
    more(page, "run")
    page.select_option("#sections", ["data"])
    analyse(page)
    analysis = download(page, "html", tmp_path)
    page.click("#change")
    compare(page, "linear; fisher")
    assert download(page, "html", tmp_path).name != analysis.name


def test_earlier_analyses_are_compared(visit):
    page = example(visit(), "wine")
    for method in ("linear", "distance", "quadratic"):
        page.click("#step-data")
        choose_method(page, method)
        analyse(page)
    unfold(page, "earlier")
    page.locator("#earlier").get_by_label("Distance").uncheck()
    page.click("#compare-earlier")
    on(page, ROWS).to_contain_text(["Quadratic", "Linear"])
    on(page, f"{ROWS}:has-text('Distance')").to_have_count(0)
    page.locator(ROWS).last.get_by_role("button").click()
    on(page, "#use").to_be_visible()
    shows(page, "#earlier summary", "your 3 analyses")


def test_an_analysis_that_the_server_has_forgotten_is_made_again(visit):
    page = example(visit())
    with page.expect_response("**/orders?*") as placed:
        analyse(page)
    key = placed.value.json()["order"]
    page.route(f"**/{key}/**", lambda route: route.fulfill(status=404, json={"error": "Gone."}))
    page.click("#change")
    analyse(page, "98.0%")


def test_a_cancelled_change_of_language_can_be_taken_up_again(visit):
    page = example(visit())
    analyse(page)
    with cancelling(page, "**/view?*"):
        page.click("#language")
    shows(page, ".problem", "已取消")
    page.click("#load-again")
    shows(page, "#report .lead", "98.0%")


def test_exports_are_offered_only_where_they_work_and_sql_takes_its_settings(visit, tmp_path):
    page = example(visit())
    analyse(page)
    unfold(page, "sql-options")
    page.fill("#sql-table", "flowers")
    page.select_option("#sql-keep", ["Species"])
    query = download(page, "sql", tmp_path).read_text(encoding="utf-8")
    assert "flowers" in query
    assert "Species" in query
    page.click("#change")
    choose_method(page, "density")
    analyse(page)
    on(page, "[data-product=model]").to_be_visible()
    on(page, "[data-product=sql], [data-product=onnx]").to_have_count(0)


def test_a_verdict_has_its_chance_the_other_classes_and_the_plot(visit):
    page = at_step_4(visit)
    classify(page, 6.0, 2.9, 4.9, 1.6)
    shows(page, "#verdict h3", "versicolor")
    shows(page, "#trust", re.compile(r"right is \d+\.\d%"))
    shows(page, "#others", "could also be virginica")
    page.wait_for_function("() => document.querySelector('#score-plot img')?.naturalWidth")
    on(page, "#warning").to_be_hidden()
    classify(page, "85,000", 2.9, 4.9, 1.6)
    shows(page, "#verdict", "85,000 was read as 85000")
    on(page, "#warning").to_be_visible()


def test_step_4_offers_the_calculator_also_for_an_opened_model(visit, tmp_path):
    page = at_step_4(visit)
    assert "versicolor" in download(page, "calculator", tmp_path).read_text(encoding="utf-8")
    model = download(page, "model", tmp_path)
    later = visit()
    later.set_input_files("#model-file", model)
    assert download(later, "calculator", tmp_path).suffix == ".html"


def test_a_file_dropped_on_the_predictions_is_classified(visit):
    page = at_step_4(visit)
    for name, count in (("first.csv", 7), ("second.csv", 9)):
        drop(page, name, IRIS.head(count))
        shows(page, "#report", f"A saved model classified {count} sample")
        shows(page, "#context", f"{name} · iris.csv · Linear")


def test_samples_in_columns_is_carried_to_new_samples_with_a_way_out(visit):
    table = blob_table(30, 3).round(2)
    page = visit()
    give(page, "a.csv", table.rename(index="s{}".format).T.to_csv(index_label="name"))
    unfold(page, "reading")
    page.check("#transpose")
    choose_target(page, "y")
    analyse(page)
    page.click("#use")
    shows(page, "#carried", "Samples in columns")
    give(page, "b.csv", table.head(5), "#batch-file")
    on(page, "[data-field=batch] .problem").to_be_visible()
    press(page, "Read it in the usual way")
    shows(page, "#report", "A saved model classified 5 samples")


def test_the_rest_and_the_files_names_follow_the_language(visit, tmp_path):
    page = visit()
    page.fill("#paste", IRIS.to_csv(sep="\t", index=False))
    page.click("#use-paste")
    choose_target(page, "Species")
    more(page, "data")
    page.select_option("#versus_rest", "setosa")
    analyse(page)
    page.click("#language")
    shows(page, "#context", "粘贴的数据")
    assert download(page, "html", tmp_path).name.startswith("粘贴的数据")
    page.click("#use")
    classify(page, 6.0, 2.9, 4.9, 1.6)
    shows(page, "#verdict h3", "判为：其余")


def test_an_empty_category_is_named_as_its_column(visit):
    page = visit()
    give(page, "a.csv", blob_table(60, 2).assign(site=["north", "north", "east", "west"] * 15))
    choose_target(page, "y")
    page.get_by_label("Role of site").select_option("category")
    analyse(page)
    page.click("#use")
    classify(page, 1, 2)
    shows(page, "#verdict", "site")
    settle(page)
    on(page, "#verdict").not_to_contain_text(re.compile("east|west"))
