"""Each guide's steps on the page give the figures that it quotes, in both languages."""

import pytest
from browsing import analyse, choose_method, download, example, more, on, settle, shows, unfold
from manual import figures_not_in
from support import EXAMPLES, ROOT


class Reader:
    """Follows the guides in one language, and keeps the text of every report that comes."""

    def __init__(self, visit, lang):
        self.visit = visit
        self.chinese = lang == "zh"
        self.reports = []

    def pick(self, english, chinese):
        return chinese if self.chinese else english

    def twin(self, name):
        return self.pick(name, f"{name}_zh")

    def start(self):
        return self.visit(self.pick("en-GB", "zh-CN"))

    def analyse(self, page):
        analyse(page)
        self.read(page)

    def read(self, page):
        settle(page)
        self.reports.append(page.inner_text("#report"))

    def figures_not_seen(self, name):
        path = ROOT / "docs" / "guides" / self.pick(f"{name}.md", f"{name}.zh.md")
        return figures_not_in("\n".join(self.reports), path.read_text(encoding="utf-8"))


@pytest.fixture(params=["en", "zh"])
def reader(request, visit):
    return Reader(visit, request.param)


def test_textbook(reader):
    page = example(reader.start(), "drought")
    choose_method(page, "fisher")
    more(page, "run")
    page.check("input#steps")
    reader.analyse(page)

    page = reader.start()
    page.set_input_files("#file", EXAMPLES / reader.pick("insects_en.csv", "insects.csv"))
    reader.analyse(page)
    page.click("#change")
    choose_method(page, "quadratic")
    reader.analyse(page)
    assert reader.figures_not_seen("textbook") == []


def test_thesis(reader):
    page = example(reader.start(), reader.twin("rock_grades"))
    choose_method(page, "fisher")
    page.select_option("#validate", "loo")
    more(page, "data", "steps")
    page.check("#order")
    grades = reader.pick(["none", "weak", "moderate", "strong"], ["无", "轻微", "中等", "强烈"])
    for place, grade in enumerate(grades):
        while page.locator("#grades span").all_inner_texts().index(grade) > place:
            page.get_by_label(reader.pick(f"Move {grade} up", f"上移 {grade}")).click()
    page.fill("#pca", "0.85")
    reader.analyse(page)

    page.click("#change")
    page.fill("#pca", "")
    analyse(page)
    unfold(page, "earlier")
    page.click("#compare-earlier")
    on(page, "table[data-key=comparison] tbody tr").to_have_count(2)
    reader.read(page)
    assert reader.figures_not_seen("thesis") == []


def test_diagnosis(reader):
    page = example(reader.start(), reader.twin("liver"))
    page.select_option("#validate", "loo")
    more(page, "priors", "validation")
    page.select_option("#positive", reader.pick("yes", "有"))
    page.select_option("#cutoff-word", "youden")
    page.set_input_files("#test", EXAMPLES / f"{reader.twin('liver_external')}.csv")
    on(page, "#test-files li").to_have_count(1)
    reader.analyse(page)
    assert reader.figures_not_seen("diagnosis") == []


def test_spectra(reader):
    page = example(reader.start(), reader.twin("metabolites"))
    choose_method(page, "opls")
    more(page, "steps", "method", "validation")
    page.select_option("#missing", "half-minimum")
    page.select_option("#transform", "log")
    page.select_option("#scaling", "pareto")
    page.fill("#permutations", "200")
    reader.analyse(page)

    page = example(reader.start(), reader.twin("oil_spectra"))
    page.get_by_label(reader.pick("Role of bottle", "瓶号 的用途")).select_option("group")
    choose_method(page, "pls")
    more(page, "steps")
    page.select_option("#transform", "snv")
    reader.analyse(page)
    assert reader.figures_not_seen("spectra") == []


def test_unknowns(reader, tmp_path):
    page = example(reader.start(), reader.twin("wine"))
    reader.analyse(page)
    assert download(page, "calculator", tmp_path).exists()
    model = download(page, "model", tmp_path)

    page = reader.start()
    page.set_input_files("#model-file", model)
    page.set_input_files("#batch-file", EXAMPLES / f"{reader.twin('wine_unknown')}.csv")
    shows(page, "#report", "W4")
    reader.read(page)
    assert download(page, "predictions_xlsx", tmp_path).exists()
    assert reader.figures_not_seen("unknowns") == []
