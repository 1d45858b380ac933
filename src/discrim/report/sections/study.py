"""What a report says of a study's samples: its Table 1, and sentences for other sections."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from discrim.analysis.references import REFERENCES
from discrim.analysis.results import Analysis, Outcome
from discrim.analysis.study import CROSS_VALIDATED
from discrim.report.document import Block, Cell, Paragraph
from discrim.report.sections.validation_names import validation_name
from discrim.report.writer import Record, Writer, count_text, number_text, percent

# A mean and its deviation get the decimals that give the deviation so many significant digits.
_DEVIATION_DIGITS = 3


def is_in_body(writer: Writer[Outcome]) -> bool:
    """Return whether the body has the table of cohorts, as a paper on two classes does."""
    return writer.has("cohorts") and len(writer.outcome.classes) == 2 and not writer.wide


def cohorts(writer: Writer[Analysis]) -> Iterator[Block]:
    """Yield the table of each variable in each sample, as mean ± SD or as n (%)."""
    if not writer.has("cohorts"):
        return
    table = writer.frame("cohorts")
    samples = table["sample"].unique(maintain_order=True).to_list()
    has_missing = bool(table["missing"].sum())

    def row(name: str, values: Sequence[str], missing: Sequence[float | None]) -> list[Cell]:
        cells = [writer.cell(name)]
        for value, count in zip(values, missing, strict=True):
            cells.append(Cell(value, style="range"))
            if has_missing:
                cells.append(writer.cell(count, "count"))
        return cells

    no_counts = [None] * len(samples)
    rows = [
        row(writer.heading("n"), [count_text(n) for n in table["n"][: len(samples)]], no_counts)
    ]
    for variable in table.partition_by("variable", maintain_order=True):
        for index, records in enumerate(_levels_to_show(writer, variable)):
            # The levels of one variable share its missing count.
            missing = no_counts if index else [record["missing"] for record in records]
            rows.append(row(_row_name(writer, records[0]), _values(writer, records), missing))

    names = [_cohort_name(writer, sample) for sample in samples]
    header = [writer.heading("variable"), *names]
    spans: list[str] = []
    guide = [writer.say("cohorts_guide")]
    if has_missing:
        header[1:] = [writer.heading("value"), writer.heading("missing_count")] * len(samples)
        spans = ["", *(name for name in names for _ in range(2))]
    guide.append(writer.say("cohorts_missing" if has_missing else "cohorts_complete"))
    if writer.outcome.origin.weights:
        guide.append(writer.say("cohorts_weighted"))
    yield writer.table(
        "cohorts",
        header,
        rows[: writer.most_rows],
        total_rows=len(rows),
        spans=spans,
        guide=writer.sentences(*guide),
        finding=_prevalence_finding(writer, table, names),
        appendix=not is_in_body(writer),
    )


def _cohort_name(writer: Writer[Analysis], sample: str) -> str:
    if sample == "training":
        return writer.say("cohort_training")
    return writer.test_name(sample)


def _levels_to_show(writer: Writer[Analysis], variable: pl.DataFrame) -> list[list[Record]]:
    """Return each level's records, sample by sample. Of two levels, one says all."""
    levels: list[list[Record]] = [
        list(level.to_dicts()) for level in variable.partition_by("level", maintain_order=True)
    ]
    if len(levels) != 2:
        return levels
    outcome = writer.outcome
    if variable["variable"][0] == outcome.origin.target:
        return [level for level in levels if level[0]["level"] == outcome.summary.positive]
    return levels[1:]


def _row_name(writer: Writer[Analysis], record: Record) -> str:
    level = record["level"]
    if level is None:
        return str(record["variable"])
    if record["variable"] == writer.outcome.origin.target:
        level = writer.class_name(level)
    return f"{record['variable']} = {level}"


def _values(writer: Writer[Analysis], records: Sequence[Record]) -> list[str]:
    """Return the text of each sample's cell, which is empty if the sample has no such value."""
    if records[0]["level"] is not None:
        return [
            f"{count_text(record['count'])} ({percent(record['share'])})" if record["n"] else ""
            for record in records
        ]
    deviation = max(record["sd"] or 0 for record in records)
    magnitude = math.floor(math.log10(deviation)) if deviation else 0
    style = f".{max(_DEVIATION_DIGITS - 1 - magnitude, 0)}f"
    texts = []
    for record in records:
        figures = [record[name] for name in ("mean", "sd") if record[name] is not None]
        texts.append(" ± ".join(number_text(figure, style) for figure in figures))
    return texts


def _prevalence_finding(writer: Writer[Analysis], table: pl.DataFrame, names: Sequence[str]) -> str:
    """Return the sentence on how common the positive class is in each of several samples."""
    outcome = writer.outcome
    positive = outcome.summary.positive
    if positive is None or len(names) < 2:
        return ""
    shares = table.filter(variable=outcome.origin.target, level=positive)["share"]
    values = [
        writer.say("share_in", sample=name, share=percent(share))
        for name, share in zip(names, shares, strict=True)
    ]
    return writer.finding("cohorts_finding", label=writer.class_name(positive), values=values)


def uncounted_tests(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield a note that the counts of rows leave out the test tables after the first, if any."""
    further = list(writer.outcome.test_files)[1:]
    if further:
        names = [writer.test_name(sample) for sample in further]
        yield Paragraph(writer.say("cases_without_tests", samples=names), "note")


def other_accuracies(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield a sentence on the accuracy in each sample but the training rows and the headline's."""
    outcome = writer.outcome
    for sample in outcome.samples:
        if sample in ("training", "held_out"):
            continue
        metrics = outcome.metrics[sample]
        low, high = metrics.accuracy_interval
        figures = {
            "accuracy": percent(metrics.accuracy),
            "low": percent(low),
            "high": percent(high),
        }
        if sample == CROSS_VALIDATED:
            name = validation_name(writer, outcome.cross_validation)
            yield writer.say("cross_validated_figure", validation=name, **figures)
        else:
            yield writer.say("further_test_figure", sample=writer.test_name(sample), **figures)


def method_sentences(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield what the method paragraph says of further samples, and of a comparison's tests."""
    outcome = writer.outcome
    if outcome.cross_validation is not None:
        name = validation_name(writer, outcome.cross_validation)
        yield writer.say("paper_cross_validated", validation=name)
        if outcome.cross_validation.validation != "loo":
            yield writer.say("paper_seed", seed=outcome.request.seed)
    if len(outcome.test_files) > 1:
        sets = [
            writer.say(
                "test_set", sample=writer.test_name(key), n=count_text(outcome.metrics[key].n)
            )
            for key in outcome.test_files
        ]
        yield writer.say("paper_test_sets", count=len(sets), sets=sets)
    if outcome.kind == "compare":
        yield from _about_comparison(writer)


def _about_comparison(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences on a comparison's test rows, on any tuning, and on the paired tests."""
    summary = writer.outcome.summary
    if summary.validation in ("given", "holdout") and summary.held_out_rows:
        yield writer.say("paper_same_test_rows", tested=count_text(summary.held_out_rows))
    if "tuned" in writer.frame("comparison").columns:
        used = writer.frame("comparison").drop_nulls("tuned")["options"].str.split(" ").explode()
        methods = [writer.say(f"reference_{name}") for name in REFERENCES if name in used]
        yield writer.say("paper_tuned_references", methods=methods)
    if writer.has("paired"):
        paired = writer.frame("paired")
        for test in dict.fromkeys(paired.select("^(auc_)?test$").row(0)):
            yield writer.say(f"paper_paired_{test}")
        if paired.height > 1:
            yield writer.say("paper_paired_holm")
