"""The section of significance tests: of the means, the covariances and normality."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from discrim.analysis.results import Analysis
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.writer import LEVEL, Writer, leaders, number_text, p_text, top_rows

F_TEST_STYLES = {"F": "number!", "df1": "count", "df2": "count", "p_value": "p!"}

# If more variables than this are significant, the finding counts them instead of naming them.
_MOST_NAMED_VARIABLES = 8


def tests(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield each test that the data could support, and why they could not support the others."""
    if writer.has("univariate"):
        yield _univariate(writer)
    if writer.has("manova"):
        yield _manova(writer)
    if writer.has("box_m"):
        yield _box_m(writer)
        yield _log_determinants(writer)
    if writer.has("normality"):
        yield _normality(writer)
    if writer.has("pairwise"):
        yield _pairwise(writer)
    yield from _skipped_tests(writer)


def _skipped_tests(writer: Writer[Analysis]) -> Iterator[Paragraph]:
    """Yield a note for each reason why tests were skipped, naming the tests that share it."""
    skipped = writer.outcome.skipped
    captions_by_reason = defaultdict(list)
    for key in ("manova", "box_m", "normality", "pairwise"):
        if key in skipped:
            captions_by_reason[writer.message(skipped[key])].append(writer.say(key))
    for reason, captions in captions_by_reason.items():
        text = writer.sentences(writer.say("skipped", table=captions), reason)
        yield Paragraph(text, "note", appendix=True)


def _guide(writer: Writer[Analysis], key: str) -> str:
    """Return a test's guide, with a warning if selecting the variables has spoilt its p-values."""
    guide = writer.sentences(writer.say(f"{key}_guide"), _about_components(writer))
    if writer.selected:
        return writer.sentences(guide, writer.say("descriptive"))
    return guide


def _about_components(writer: Writer[Analysis]) -> str:
    """Return the sentence that a test is of principal components, or "" if it is not."""
    return writer.say("tests_of_components") if writer.on_components else ""


def _verdict(writer: Writer[Analysis], key: str, p_value: float) -> str:
    """Return the sentence on whether a test rejects its null hypothesis."""
    verdict = "rejects" if p_value < LEVEL else "retains"
    return writer.finding(f"{key}_{verdict}", p=p_text(p_value))


def _univariate(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of each variable's one-way analysis of variance."""
    table = writer.frame("univariate")
    significant = table.filter(pl.col("p_value") < LEVEL).sort("F", descending=True)
    names = significant["variable"].to_list()
    if not names:
        wording = "none"
    elif len(names) == table.height and table.height > 1:
        wording = "all"
    elif len(names) > _MOST_NAMED_VARIABLES:
        wording = "many"
    else:
        wording = "some"
    finding = writer.finding(
        f"univariate_{wording}", variables=names, count=len(names), total=table.height
    )
    return writer.records(
        "univariate",
        table[writer.strongest(table["F"])],
        {"variable": "text", "wilks": "number!", **F_TEST_STYLES},
        total_rows=table.height,
        kept="F",
        finding=finding,
    )


def _manova(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of the four multivariate tests. The finding is by the first, Wilks'."""
    table = writer.frame("manova")
    return writer.records(
        "manova",
        table.with_columns(test="test_" + pl.col("test")),
        {"test": "word", "statistic": "number", **F_TEST_STYLES},
        guide=_guide(writer, "manova"),
        finding=_verdict(writer, "manova", table["p_value"][0]),
        appendix=True,
    )


def _box_m(writer: Writer[Analysis]) -> TableBlock:
    """Return Box's test of equal covariances, by both approximations. The finding is by F."""
    table = writer.frame("box_m")
    chi2_styles = {"chi2": "number", "df": "count", "p_value_chi2": "p"}
    headings = ("M", "F", "df1", "df2", "p_value", "chi2", "df", "p_value")
    spans = [""]
    spans += [writer.say("by_F")] * len(F_TEST_STYLES)
    spans += [writer.say("by_chi2")] * len(chi2_styles)
    return writer.records(
        "box_m",
        table,
        {"M": "number", **F_TEST_STYLES, **chi2_styles},
        header=[writer.heading(name) for name in headings],
        spans=spans,
        guide=writer.sentences(writer.say("box_m_guide"), _about_components(writer)),
        finding=_verdict(writer, "box_m", table["p_value"][0]),
        stub=0,
    )


def _log_determinants(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of the log determinants that Box's test compares."""
    # The pooled covariance's row has no class.
    labels = pl.col("class").fill_null(writer.say("pooled_within"))
    return writer.records(
        "log_determinants",
        writer.frame("log_determinants").with_columns(labels),
        {"class": "class", "log_det": "number"},
        appendix=True,
    )


def _normality(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of Mardia's tests of skewness and kurtosis."""
    outcome = writer.outcome
    table = writer.frame("normality")
    guide = [writer.say("normality_guide")]
    if outcome.sampled:
        n_rows = table["rows"][0]
        guide.append(writer.say("normality_sample", rows=n_rows, seed=outcome.request.seed))
    styles = {
        "test": "word",
        "statistic": "number",
        "chi2": "number",
        "df": "count",
        "z": "number",
        "p_value": "p",
    }
    return writer.records(
        "normality",
        table.with_columns(test="test_" + pl.col("test")),
        styles,
        guide=writer.sentences(*guide),
        finding=_verdict(writer, "normality", outcome.normality_p_value or 0.0),
        appendix=True,
    )


def _pairwise(writer: Writer[Analysis]) -> TableBlock:
    """Return the table of the squared distance between each pair of classes, with its F test."""
    table = writer.frame("pairwise")
    return writer.records(
        "pairwise",
        top_rows(table, -pl.col("d2"), writer.most_variables // 2),
        {"first": "class", "second": "class", "d2": "number", **F_TEST_STYLES},
        total_rows=table.height,
        kept="closest",
        guide=_guide(writer, "pairwise"),
        finding=_closest_classes(writer, table),
        stub=2,
        appendix=True,
    )


def _closest_classes(writer: Writer[Analysis], table: pl.DataFrame) -> str:
    """Return the sentence on the closest pair of classes, or on the one distance that all share."""
    closest = leaders(range(table.height), -table["d2"])
    if not closest or table.height == 1:
        return writer.finding("pairwise_alike", d2=number_text(table["d2"][0]))
    pairs = [
        writer.say("class_pair", first=writer.class_name(first), second=writer.class_name(second))
        for first, second in table[closest].select("first", "second").rows()
    ]
    return writer.finding("pairwise_finding", pairs=pairs, d2=number_text(table["d2"][closest[0]]))
