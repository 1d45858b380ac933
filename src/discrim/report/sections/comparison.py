"""The section of `discrim compare`: each method's figures, their differences, and disagreements.

In this module `names` maps each method's key to its name in the reader's language.
"""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from discrim.analysis.contenders import CHOOSER
from discrim.analysis.results import Comparison
from discrim.report.charts import captions
from discrim.report.document import Block, Cell, Paragraph, TableBlock
from discrim.report.sections.listings import locating_styles
from discrim.report.sections.method import analyze_command, setting
from discrim.report.writer import LEVEL, Record, Writer, leaders, number_text, p_text
from discrim.request.options import SYNONYMS


def comparison(writer: Writer[Comparison]) -> Iterator[Block]:
    """Yield the methods' figures, why any failed, the paired tests, a chart, and disputed rows."""
    outcome = writer.outcome
    names = row_names(writer)
    if outcome.titles:
        yield _definitions(writer, names)
    yield _figures(writer, names)
    for method in outcome.skipped:
        yield from writer.skipped(method, names[method], brief=True)
    if writer.has("paired"):
        yield _paired(writer, names, "accuracy")
        if "auc_difference" in writer.frame("paired").columns:
            yield _paired(writer, names, "auc")
    if writer.translator.interface != "page":  # The page has a button for each.
        yield from _full_report_commands(writer, names)
    yield captions.comparison(writer, names)
    if writer.frame("disagreements").height:
        yield _disagreements(writer, names)


def _full_report_commands(writer: Writer[Comparison], names: Mapping[str, str]) -> Iterator[Block]:
    """Yield the command for the recommended rule's full report, or for each candidate's."""
    outcome = writer.outcome
    for key, options in outcome.full_reports.items():
        if outcome.titles:
            yield Paragraph(writer.say("full_report_of", name=names[key]), "advice", brief=True)
        elif key == CHOOSER:
            yield Paragraph(writer.say("full_report"), "advice", brief=True)
        else:
            continue
        yield Paragraph(analyze_command(outcome, options), "code", brief=True)


def row_names(writer: Writer[Comparison]) -> dict[str, str]:
    """Return each row's name in the reader's language, by its key, in the table's order."""
    titles = writer.outcome.titles
    if titles:
        return {key: writer.say("name", name=title) for key, title in titles.items()}
    return {key: writer.say(f"contender_{key}") for key in writer.frame("comparison")["method"]}


def _definitions(writer: Writer[Comparison], names: Mapping[str, str]) -> TableBlock:
    """Return the table of what each of the user's candidates is, and what was chosen for it."""
    table = writer.frame("comparison")
    styles = {"method": "text", "options": "text"}
    guide = ""
    if "tuned" in table.columns:
        styles["tuned"] = "text"
        guide = writer.say("definitions_tuned")
    records = table.with_columns(pl.col("method").replace(names))
    if writer.translator.interface == "page":
        records = records.with_columns(options=pl.Series(_definitions_in_words(writer)))
    return writer.records("definitions", records, styles, guide=guide, appendix=True)


def _definitions_in_words(writer: Writer[Comparison]) -> list[str]:
    """Return each candidate's options by their labels in the page's form, in the table's order."""
    definitions = []
    for given in writer.outcome.candidate_options.values():
        options = {SYNONYMS.get(name, name): value for name, value in given.items()}
        definitions.append(writer.clauses(setting(writer, *item) for item in options.items()))
    return definitions


def _figures(writer: Writer[Comparison], names: Mapping[str, str]) -> TableBlock:
    """Return the table of each method's measures, with a star on any that is recommended."""
    outcome = writer.outcome
    table = writer.frame("comparison")
    guide = [
        writer.say("comparison_own_rows" if outcome.titles else "comparison_rows"),
        writer.say("comparison_columns"),
    ]
    if len(outcome.classes) > 2:
        guide.append(writer.say("comparison_mean_auc"))
    further = {"balanced_accuracy": "percent"}
    if outcome.summary.positive is not None:
        further = {"sensitivity": "percent", "specificity": "percent"}
        label = writer.class_name(outcome.summary.positive)
        guide.append(writer.say("comparison_positive", label=label))
    if "cutoff" in table.columns:
        guide.append(writer.say("comparison_cutoffs"))
    if outcome.summary.expected_cost is not None:  # Otherwise it is only the error rate.
        further["expected_cost"] = "unit"
        guide.append(writer.say("comparison_costs"))

    header = [writer.heading("method"), writer.heading("training_accuracy")]
    header += [writer.heading(name) for name in ("held_out_accuracy", *further, "auc")]
    rows = []
    for record in table.to_dicts():
        name = names[record["method"]]
        rows.append(
            [
                Cell(f"{name} *" if record["recommended"] else name),
                writer.cell(record["training_accuracy"], "percent"),
                _with_limits(writer, record, "accuracy", "percent"),
                *(writer.cell(record[measure], style) for measure, style in further.items()),
                _with_limits(writer, record, "auc", "unit"),
            ]
        )
    if "cutoff" in table.columns:
        header.append(writer.heading("cutoff_value"))
        for cells, cutoff in zip(rows, table["cutoff"], strict=True):
            cells.append(writer.cell(cutoff, "number"))
    return writer.table(
        "comparison",
        header,
        rows,
        guide=writer.sentences(*guide),
        finding=_verdict(writer, names),
        brief=True,
    )


def _with_limits(writer: Writer[Comparison], record: Record, measure: str, style: str) -> Cell:
    if record[measure] is None:
        return writer.cell(None)
    limits = (record[f"{measure}_low"], record[f"{measure}_high"])
    return writer.estimate(record[measure], *limits, style)


def _verdict(writer: Writer[Comparison], names: Mapping[str, str]) -> str:
    """Return the sentences on which method is recommended, if any, and which did best."""
    table = writer.frame("comparison")
    best = writer.quoted(leaders(list(names.values()), -table["expected_cost"], "unit"))
    if writer.outcome.titles:
        if not best:
            return ""
        by_cost = writer.outcome.summary.expected_cost is not None
        return writer.finding("least_costly" if by_cost else "most_accurate", best=best)
    sentences = [writer.finding("comparison_recommended", method=writer.outcome.method)]
    if best:
        key = "comparison_best" if len(best) == 1 else "comparison_tied"
        sentences.append(writer.finding(key, best=best))
    return writer.sentences(*sentences)


def _paired(writer: Writer[Comparison], names: Mapping[str, str], measure: str) -> TableBlock:
    """Return the table of the pairs' differences in "accuracy" or in "auc", with their tests.

    If every method was compared, it has only the pairs with the automatic choice, in the appendix.
    """
    is_own = bool(writer.outcome.titles)
    table = writer.frame("paired")
    n_pairs = table.height
    if measure == "auc":
        about_auc = pl.col("^auc_.*$").name.map(lambda name: name.removeprefix("auc_"))
        table = table.select("first", "second", about_auc)
    if not is_own:
        table = table.filter(second=CHOOSER)
    test = table["test"][0]

    # Accuracies differ by percentage points.
    factor = 100 if measure == "accuracy" else 1
    style = ".1f" if measure == "accuracy" else ".3f"
    table = table.with_columns(pl.col("difference", "low", "high") * factor)
    styles = {"statistic": ".2f"}
    headings = ["z" if test == "delong" else "t"]
    if test == "mcnemar":
        styles = {"only_first": "count", "only_second": "count"}
        headings = list(styles)
    p_columns = ["p_value", "p_holm"] if n_pairs > 1 else ["p_value"]
    styles |= dict.fromkeys(p_columns, "p!")
    headings = ["first_method", "second_method", f"{measure}_difference", *headings, *p_columns]

    records = table.to_dicts()
    rows = [
        [
            writer.cell(names[record["first"]]),
            writer.cell(names[record["second"]]),
            writer.estimate(record["difference"], record["low"], record["high"], style),
            *(writer.cell(record[column], style) for column, style in styles.items()),
        ]
        for record in records[: writer.most_rows]
    ]
    guide = [
        writer.say("paired_columns"),
        writer.say(f"paired_{test}", df=number_text(records[0]["df"] or 0, "index")),
    ]
    if n_pairs > 1:
        guide.append(writer.say("paired_holm", count=n_pairs))
    return writer.table(
        f"paired_{measure}",
        [writer.heading(heading) for heading in headings],
        rows,
        total_rows=len(records),
        guide=writer.sentences(*guide),
        finding=_differences_found(writer, names, records, measure),
        stub=2,
        brief=is_own,
        appendix=not is_own,
    )


def _differences_found(
    writer: Writer[Comparison], names: Mapping[str, str], records: Sequence[Record], measure: str
) -> str:
    """Return the sentences on which differences are significant, after Holm's adjustment."""
    behind: dict[str, list[str]] = {}  # The methods that each one is behind, with the p-values.
    for record in records:
        if record["p_holm"] is None or record["p_holm"] >= LEVEL:
            continue
        pair = [names[record["first"]], names[record["second"]]]
        better, worse = pair if record["difference"] > 0 else reversed(pair)
        with_p = writer.say("paired_with_p", name=better, p=p_text(record["p_holm"]))
        behind.setdefault(worse, []).append(with_p)
    if not behind:
        return writer.finding(f"paired_none_{measure}")
    sentences = [
        writer.finding(f"paired_behind_{measure}", worse=worse, better=better)
        for worse, better in behind.items()
    ]
    return writer.sentences(*sentences)


def _disagreements(writer: Writer[Comparison], names: Mapping[str, str]) -> TableBlock:
    """Return the list of rows on which the methods differ, with the class that each gives."""
    table = writer.frame("disagreements").head(writer.most_listed)
    locating = locating_styles(table)
    styles = {column: locating.get(column, "class") for column in table.columns}
    count = writer.outcome.summary.disagreements
    return writer.records(
        "disagreements",
        table,
        styles,
        header=[names.get(column) or writer.heading(column) for column in styles],
        total_rows=count,
        finding=writer.finding("disagreements_finding", count=count),
        kept="muddled_rows",
        stub=table.columns.index("actual") + 1,
        appendix=True,
    )
