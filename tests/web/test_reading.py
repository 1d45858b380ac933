"""The preview reads a file as the analysis does, and no fault in it is a dead end."""

import io
import signal
import subprocess

import pandas as pd
import pyreadstat
import pytest
from browsing import (
    analyse,
    cancelling,
    choose_method,
    choose_target,
    example,
    give,
    has_role,
    more,
    on,
    press,
    ran_with,
    role,
    running,
    shows,
)
from support import blob_table

TABLE = blob_table(60, 3).round(2)
ROWS = [list(TABLE.columns), *TABLE.to_numpy().tolist()]


def workbook(**sheets):
    """Return the bytes of an Excel file with these sheets, each a list of rows."""
    stream = io.BytesIO()
    with pd.ExcelWriter(stream) as book:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(book, sheet_name=name, header=False, index=False)
    return stream.getvalue()


def test_a_header_of_two_rows(visit):
    page = visit()
    upper = ["Size", "Shape", None, "y"]
    lower = ["x0", "x1", "x2", None]
    give(page, "a.xlsx", workbook(data=[upper, lower, *ROWS[1:]]))
    role(page, "V3").select_option("unused")
    choose_target(page, "y")
    analyse(page)
    ran_with(page, "--exclude x2")


def test_priors_for_an_spss_files_labelled_classes(visit, tmp_path):
    table = TABLE.assign(y=TABLE["y"].str[1].astype(int))
    labels = {"y": {0: "low", 1: "mid", 2: "high"}}
    pyreadstat.write_sav(
        table, tmp_path / "a.sav", variable_value_labels=labels, variable_measure={"y": "scale"}
    )
    page = visit()
    page.set_input_files("#file", tmp_path / "a.sav")
    choose_target(page, "y")
    more(page)
    page.select_option("#priors", "given")
    for label, share in (("low", "1/2"), ("mid", "1/4"), ("high", "1/4")):
        page.get_by_label(label, exact=True).fill(share)
    analyse(page)
    ran_with(page, "low=0.5")


def test_a_former_class_column_is_not_ticked(visit):
    page = visit()
    give(page, "a.csv", TABLE.assign(code=TABLE["y"].str[1]))
    choose_target(page, "code")
    page.select_option("#target", "y")
    shows(page, "#class-counts", "c0")
    has_role(page, "code", "unused")


def test_sheets_are_offered_past_a_cover_and_each_has_its_own_header_row(visit):
    page = visit()
    cover = [["Survey", "2024"]]
    give(page, "a.xlsx", workbook(cover=cover, titled=[["Title"], [], *ROWS], plain=ROWS))
    shows(page, "#layout", "titled")
    page.click("#reading summary")
    page.select_option("#sheet", "cover")
    shows(page, "#file-card .problem", "no rows of data")
    page.select_option("#sheet", "titled")
    shows(page, "#layout", "titled")
    page.fill("#header_row", "3")
    page.keyboard.press("Enter")
    shows(page, "#layout", "Header in row 3")
    page.select_option("#sheet", "plain")
    shows(page, "#layout", "plain · Header in row 1")
    assert page.input_value("#header_row") == ""


def test_faulty_cells_are_marked_with_their_remedies_and_a_file_is_replaced(visit):
    table = TABLE.assign(x3=TABLE["x0"] ** 2).astype(object)
    table.loc[20, "x0"] = "3o"
    table.loc[[30, 40], "x1"] = "lost"
    table.loc[50, "x2"] = "x"
    page = visit()
    give(page, "a.csv", table)
    on(page, "#preview .faulty").to_have_text(["3o", "lost", "lost", "x"])
    choose_target(page, "y")
    choose_method(page, "quadratic")
    page.click("#analyze")
    on(page, "#faults button:focus").to_have_text("Treat '3o' as missing")
    press(page, "Skip row 22")
    on(page, "#preview .faulty").to_have_count(3)
    press(page, "Treat 'lost' as missing")
    press(page, "Leave out x2")
    on(page, ".problem").to_have_count(0)
    analyse(page)
    ran_with(page, "--skip-rows 22")
    page.click("#change")
    give(page, "b.csv", TABLE[["y", "x2", "x1", "x0"]], "#replace-file")
    shows(page, "#notices", "not applied to this one: Rows to skip: 22")
    on(page, ".steps a[href]").to_have_count(2)
    analyse(page, "with 2 variables")
    shows(page, "#context", "b.csv · Quadratic")


def test_an_unreadable_file_and_a_cancelled_read_have_a_way_on(visit):
    page = visit()
    give(page, "a.pdf", b"%PDF-1.4\n")
    shows(page, "#file-card .problem", "PDF")
    with cancelling(page, "**/preview*"):
        give(page, "a.csv", TABLE, "#replace-file")
    shows(page, "#file-card .problem", "has not been read")
    press(page, "Read again")
    shows(page, "#preview-title", "60 rows")


def test_a_batch_starts_from_the_training_files_reading_options(visit):
    rows = TABLE[["y", "x0", "x1", "x2"]].replace("c0", "紅酒")
    page = visit()
    give(page, "a.csv", rows.to_csv(index=False, header=False).encode("big5"))
    page.click("#reading summary")
    page.check("#no_header")
    shows(page, "#preview", "V1")
    page.fill("#encoding", "big5")
    page.keyboard.press("Enter")
    shows(page, "#layout", "big5")
    choose_target(page, "V1")
    analyse(page)
    page.click("#use")
    on(page, "#batch-no_header").to_be_checked()
    new = rows.head(9).astype(object)
    new.iloc[4, 2] = "x"
    give(page, "b.csv", new.to_csv(index=False, header=False).encode("big5"), "#batch-file")
    press(page, "Skip row 5")
    shows(page, "#report", "A saved model classified 8 samples")
    shows(page, "#report", "紅酒")


def test_an_error_marks_its_own_cell_and_goes_with_its_cause(visit):
    page = example(visit())
    more(page)
    page.get_by_label("virginica → setosa").fill("ten")
    page.click("#analyze")
    shows(page, "[data-field=costs] .problem", "cannot have 'ten' in the marked cell")
    on(page, "[aria-invalid]").to_have_attribute("aria-label", "virginica → setosa")
    page.keyboard.type("0")
    on(page, ".problem, [aria-invalid]").to_have_count(0)
    page.get_by_label("virginica → setosa").fill("1")
    more(page, "method")
    page.fill("#components", "５")
    page.click("#analyze")
    press(page, "Clear “Number of functions or components”")
    analyse(page, "98.0%")


def test_a_fault_in_the_classes_has_its_buttons_and_does_not_take_the_focus(visit):
    page = visit()
    give(page, "a.csv", TABLE.assign(y=["C0", *TABLE["y"][1:]]))
    page.select_option("#target", "y")
    shows(page, "[data-field=target] .problem", "differ only in letter case")
    more(page, "steps")
    page.locator("#select").press_sequentially("12")
    on(page, "#select").to_have_value("12")
    page.get_by_role("button", name="Merge them").click()
    shows(page, "#class-counts", "c0")
    on(page, ".problem").to_have_count(0)


def test_long_column_names_are_shown_whole(visit):
    stem = "Concentration_in_the_upper_layer_of_the_sediment_sample_"
    page = visit(viewport={"width": 375, "height": 700})
    give(page, "a.csv", TABLE.add_prefix(stem))
    shows(page, "#preview", f"{stem}x2")
    boxes = page.locator("#preview .name, html")
    assert boxes.evaluate_all("all => all.every(each => each.scrollWidth <= each.clientWidth)")


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows ends a process without warning")
def test_stopping_the_server_leaves_the_form_a_message_and_no_traceback(visit, tmp_path):
    with running(tmp_path, subprocess.STDOUT) as server:
        page = example(visit(port=server.port), "sonar")
        more(page, "stepwise", "validation")
        page.check("#stepwise")
        page.fill("#permutations", "1900")
        page.click("#analyze")
        shows(page, "#busy[open]", "Permuting")
        server.terminate()
        shows(page, ".actions .problem", "is not answering")
        assert page.input_value("#permutations") == "1900"
        assert server.stdout.read() == b""
