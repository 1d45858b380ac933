"""The roles under the columns' names, and what becomes of them when the table changes."""

import numpy as np
import pytest
from browsing import (
    analyse,
    choose_target,
    example,
    give,
    has_role,
    more,
    on,
    paste,
    press,
    ran_with,
    role,
    settle,
    shows,
    unfold,
)
from support import blob_table

TABLE = blob_table(60, 3).round(2)


def opened(visit, table):
    page = visit()
    give(page, "a.csv", table)
    choose_target(page, "y")
    return page


def test_every_role_is_set_in_the_preview_and_reaches_the_analysis(visit):
    table = TABLE.assign(
        name=[f"s{row}" for row in range(60)],
        plot=np.arange(60) // 2 % 10,
        count=[1, 2] * 30,
        site=[1, 1, 2, 3] * 15,
    )
    page = visit()
    give(page, "a.csv", table)
    roles = {
        "y": "class",
        "name": "identifier",
        "plot": "group",
        "count": "weight",
        "site": "category",
        "x2": "unused",
    }
    for column, name in roles.items():
        role(page, column).select_option(name)
    on(page, "#target").to_have_value("y")
    shows(page, "#predictor-count", "3 of 7")
    analyse(page)
    for option in ("id name", "groups plot", "weights count", "categorical site", "exclude x2"):
        ran_with(page, f"--{option}")


def test_the_arrow_keys_leave_the_columns_and_roles_that_they_pass_as_they_were(visit):
    page = opened(visit, TABLE.assign(z=TABLE["y"]))
    page.focus("#target")
    for key in ["ArrowUp"] * 3 + ["ArrowDown"] * 4:
        page.keyboard.press(key)
        settle(page)
    on(page, "#target").to_have_value("z")
    for column in ("x0", "x1", "x2"):
        has_role(page, column, "measurement")

    role(page, "x0").focus()
    for key in ("ArrowUp", "ArrowDown"):  # Through "class", and back.
        page.keyboard.press(key)
        settle(page)
    on(page, "#target").to_have_value("z")


def test_columns_may_have_the_names_of_a_scripts_own_properties(visit):
    names = {"x0": "closest", "x1": "__proto__", "x2": "constructor"}
    page = opened(visit, TABLE.rename(columns=names))
    role(page, "__proto__").select_option("unused")
    analyse(page, "with 2 variables")
    page.click("#use")
    on(page, "#sample-1").to_have_value("")
    page.get_by_label("closest").fill("x")
    page.keyboard.press("Enter")
    shows(page, "#sample-fields .problem", "'x' is not a number")


def test_a_replaced_file_says_which_columns_came_and_went(visit):
    page = opened(visit, TABLE)
    give(page, "b.csv", TABLE.rename(columns={"x1": "width"}), "#replace-file")
    shows(page, "#replaced", "lacks columns that were in use: x1")
    shows(page, "#replaced", "not before: width")
    press(page, "Leave the new columns unused")
    analyse(page, "with 2 variables")


@pytest.mark.parametrize("former", ["unused", "identifier", "group", "class"])
def test_the_role_of_a_column_that_a_new_file_lacks_waits_for_its_return(visit, former):
    table = TABLE.assign(extra=np.arange(60) % 6)
    page = opened(visit, table)
    role(page, "extra").select_option(former)
    settle(page)
    give(page, "b.csv", TABLE, "#replace-file")
    shows(page, "#preview-title", "b.csv: 60 rows")
    choose_target(page, "y")
    analyse(page, "b.csv")
    page.click("#change")
    give(page, "c.csv", table, "#replace-file")
    has_role(page, "extra", "unused" if former == "class" else former)


def test_a_measurement_that_was_taken_for_the_class_column_by_a_slip_is_used_again(visit):
    page = opened(visit, TABLE)
    page.select_option("#target", "x1")
    on(page, "#target-field .problem").to_be_visible()
    page.select_option("#target", "y")
    shows(page, "#predictor-count", "3 of 3")


def test_the_results_of_a_replaced_file_can_be_reopened(visit):
    page = opened(visit, TABLE)
    analyse(page)
    page.click("#change")
    give(page, "new.csv", TABLE.head(5).drop(columns="y"), "#replace-file")
    shows(page, "#closed", "a.csv")
    page.click("#reopen")
    page.click("#step-result")
    shows(page, "#report", "a.csv")


def test_a_header_row_and_a_delimiter_stay_with_their_file(visit):
    page = visit()
    give(page, "a.csv", "Survey\n\n" + TABLE.to_csv(index=False, sep=";"))
    unfold(page, "reading")
    page.fill("#header_row", "3")
    page.fill("#delimiter", ";")
    page.keyboard.press("Enter")
    choose_target(page, "y")
    give(page, "b.csv", TABLE[:30], "#replace-file")
    shows(page, "#preview-title", "b.csv: 30 rows, 4 columns")
    on(page, "#target").to_have_value("y")
    shows(page, "#replaced", "Header row: 3, Delimiter: ;")
    press(page, "Apply them to this file too")
    on(page, "#header_row").to_have_value("3")


def test_costs_of_a_class_that_is_gone_are_announced(visit):
    page = opened(visit, TABLE)
    more(page)
    page.get_by_label("c0 → c1").fill("5")
    give(page, "b.csv", TABLE.replace("c0", "first"), "#replace-file")
    shows(page, "#set-aside", "the classes have changed: c0 → c1 = 5")


def test_categories_are_offered_for_few_values_only_and_not_for_a_corrected_file(visit):
    correct = TABLE.assign(grade=[1, 2, 2, 3] * 15)
    faulty = correct.astype(object)
    faulty.loc[20, ["x0", "grade"]] = "2b"
    page = opened(visit, faulty)
    on(page, "#faults button:has-text('as categories')").to_have_text(["Take grade as categories"])
    press(page, "Take grade as categories")
    has_role(page, "grade", "category")
    give(page, "b.csv", correct, "#replace-file")
    shows(page, "#replaced", "may have corrected them: grade")
    has_role(page, "grade", "measurement")


def test_the_notice_about_codes_is_obeyed_by_a_button(visit):
    page = opened(visit, TABLE.assign(site=[1, 1, 2, 3] * 15))
    page.locator("#notices").get_by_role("button", name="as categories").click()
    has_role(page, "site", "category")
    on(page, "#notices .remark").to_have_count(0)


@pytest.mark.parametrize(("locale", "text"), [("en", "as categories"), ("zh-CN", "作为分类变量")])
def test_a_notice_in_the_report_has_its_buttons_too(visit, locale, text):
    page = visit(locale)
    give(page, "a.csv", TABLE.assign(site=[1, 1, 2, 3] * 15))
    choose_target(page, "y")
    analyse(page)
    page.locator("#report .notice").get_by_role("button", name=text).click()
    on(page, "#preview th:has-text('site') select").to_have_value("category")


def test_an_error_about_weights_stands_by_their_column(visit):
    page = opened(visit, TABLE)
    role(page, "x0").select_option("weight")  # Some are negative.
    page.click("#analyze")
    shows(page, "[data-field=preview] .problem", "cannot be negative")
    on(page, "[aria-invalid]").to_have_attribute("aria-label", "Role of x0")


def test_a_wide_table_is_searched_past_the_columns_that_are_drawn(visit):
    page = opened(visit, blob_table(30, 600))
    shows(page, "#table", "The first 100 of 601 columns")
    page.fill("#predictor-filter", "x59")
    on(page, "#preview select").to_have_count(11)
    page.click("#tick-none")
    shows(page, "#predictor-count", "589 of 600")
    page.click("#tick-all")
    shows(page, "#predictor-count", "600 of 600")


def test_corrected_pasted_cells_keep_the_choices(visit):
    page = visit()
    page.fill("#paste", TABLE[:50].to_csv(sep="\t", index=False))
    page.click("#use-paste")
    choose_target(page, "y")
    page.check("[value=fisher]")
    role(page, "x1").select_option("unused")
    page.click("#step-start")
    page.fill("#paste", TABLE.to_csv(sep="\t", index=False))
    page.click("#use-paste")
    shows(page, "#preview-title", "60 rows")
    analyse(page, "with 2 variables")
    shows(page, "#context", "Fisher")


def test_another_file_says_what_it_has_closed_and_can_reopen_it(visit):
    page = example(visit())
    analyse(page)
    page.click("#step-start")
    example(page, "wine")
    shows(page, "#closed", "iris.csv has been closed")
    press(page, "Reopen it")
    page.click("#step-result")
    shows(page, "#report", "98.0%")


# Both programs write cells as they are shown, with tabs between them and CRLF after every row. A
# cell with a line break is quoted, and their Chinese number formats end in a space.
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ('"Length\n(mm)"\tIncome\tShare\ty', "{0:.2f}\t{1:,.0f}\t{2:.1%}\t{3}"),
        ("长度（mm）\t收入\t比例\ty\t", "{0:.2f} \t{1:,.2f} \t{2:.2%}\t{3}\t"),
    ],
    ids=["Excel", "WPS"],
)
def test_cells_are_pasted_as_a_spreadsheet_copies_them(visit, header, row):
    values = TABLE.assign(x1=85_000 + 1234.5 * TABLE["x1"], x2=(TABLE["x2"] + 10) / 20)
    lines = [header, *(row.format(*cells) for cells in values.itertuples(index=False))]
    page = visit()
    paste(page, "#paste", "".join(f"{line}\r\n" for line in lines))
    page.click("#use-paste")
    shows(page, "#preview-title", "60 rows, 4 columns")
    choose_target(page, "y")
    analyse(page, "with 3 variables")


def test_a_column_that_is_put_back_as_a_measurement_is_still_looked_into(visit):
    page = opened(visit, TABLE.assign(site=[1, 1, 2, 3] * 15))
    role(page, "site").select_option("unused")
    on(page, "#notices .remark").to_have_count(0)
    role(page, "site").select_option("measurement")
    shows(page, "#notices", "may hold codes")


def test_an_answer_that_needs_several_options_has_its_button(visit):
    table = blob_table(80, 2, classes=2, gap=0)
    lead = np.where(table["y"] == "c1", "ND", (5 + table["x0"]).round(2).astype(str))
    page = opened(visit, table.assign(lead=lead))
    press(page, "It is below the limit of detection")
    shows(page, "#layout", "ND")
    shows(page, "#more-set", "half the minimum")
    analyse(page, "with 3 variables")
