"""The report's performance tables, its lists of rows, and its comparison of methods."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis.compare import CONTENDERS
from discrim.evaluation.metrics import RATES, Metrics
from discrim.report import figures
from discrim.report.document import Block, Cell, Table
from discrim.report.overview import percent
from discrim.report.writer import Writer, number_text

_CLASSES_IN_A_ROW = 6
_BRIEF_CLASSES = 12
_PREVIEWED_ROWS = 10
_WHEREABOUTS = {"file": "text", "row": "index", "id": "text"}


def performance(writer: Writer) -> Iterator[Block]:
    analysis, say = writer.analysis, writer.say
    if not analysis.metrics:
        return
    headline = list(analysis.metrics)[-1]
    findings = {
        sample: _confusion_finding(writer, found) for sample, found in analysis.metrics.items()
    }
    for sample, found in analysis.metrics.items():
        yield _confusion(writer, sample, found, findings[sample], sample == headline)
    yield figures.confusion(writer, findings[headline])
    yield _overall(writer)
    for sample, found in analysis.metrics.items():
        records = [
            {"class": label} | {name: float(found.rates[name].values[at]) for name in RATES}
            for at, label in enumerate(analysis.classes[: writer.most_rows - 2])
        ]
        records += [
            {"class": say(scope)} | {name: getattr(found.rates[name], scope) for name in RATES}
            for scope in ("macro", "weighted")
        ]
        weakest = int(np.nanargmin(found.rates["recall"].values))
        finding = say(
            "by_class_finding",
            label=analysis.classes[weakest],
            recall=percent(
                records[weakest]["recall"]
                if weakest < len(records) - 2
                else found.rates["recall"].values[weakest]
            ),
        )
        styles = {"class": "text"} | dict.fromkeys(RATES, "percent!")
        caption = say("by_class", sample=say(sample))
        yield writer.records(
            "",
            records,
            styles,
            len(analysis.classes) + 2,
            caption=caption,
            guide=say("by_class_guide") * (sample == headline),
            finding=finding if found.accuracy < 1 else "",
        )
    rates = analysis.metrics[headline].rates
    records = [
        {"class": label}
        | {name: _interval(writer, rates[name].low[at], rates[name].high[at]) for name in RATES[:4]}
        for at, label in enumerate(analysis.classes[: writer.most_rows])
    ]
    yield writer.records(
        "",
        records,
        dict.fromkeys(("class", *RATES[:4]), "text"),
        len(analysis.classes),
        caption=say("intervals", sample=say(headline)),
        guide=say("intervals_guide"),
    )
    yield from _roc(writer, headline)


def _interval(writer: Writer, low: float, high: float) -> str:
    return writer.say("undefined") if np.isnan(low) else f"{percent(low)} – {percent(high)}"


def _confusion_finding(writer: Writer, metrics: Metrics) -> str:
    errors = metrics.confusion * (1 - np.eye(len(metrics.confusion)))
    if not errors.any():
        return writer.say("confusion_perfect")
    true, given = (
        writer.analysis.classes[at] for at in np.unravel_index(errors.argmax(), errors.shape)
    )
    counts = {
        name: number_text(value, "count")
        for name, value in (
            ("errors", errors.sum()),
            ("total", round(metrics.n, 6)),
            ("count", errors.max()),
        )
    }
    return writer.say("confusion_finding", true=true, predicted=given, **counts)


def _confusion(
    writer: Writer, sample: str, metrics: Metrics, finding: str, headline: bool
) -> Table:
    classes, shares = (
        writer.analysis.classes,
        np.nan_to_num(writer.grid("confusion").layers[f"{sample}_share"]),
    )
    columns = range(min(len(classes), writer.most_columns))
    rows = [
        [
            writer.cell(classes[true]),
            *(
                writer.cell(
                    float(metrics.confusion[true, given]), "count", float(shares[true, given])
                )
                for given in columns
            ),
            writer.cell(round(float(metrics.confusion[true].sum()), 6), "count"),
            writer.cell(float(metrics.rates["recall"].values[true]), "percent!"),
        ]
        for true in range(min(len(classes), writer.most_rows))
    ]
    header = [
        writer.say("actual_predicted"),
        *classes[: len(columns)],
        writer.say("col_total"),
        writer.say("col_correct"),
    ]
    repeated = sample == "held_out" and writer.analysis.summary.repeats > 1
    guide = writer.sentences(
        writer.say("confusion_guide"), writer.say("confusion_repeats") * repeated
    )
    caption = writer.say("confusion", sample=writer.say(sample))
    return writer.table(
        "",
        header,
        rows,
        (len(classes),) * 2,
        caption=caption,
        guide=guide,
        finding=finding,
        brief=len(classes) <= _BRIEF_CLASSES,
    )


def _overall(writer: Writer) -> Table:
    metrics, say = writer.analysis.metrics, writer.say
    rows: list[list[Cell]] = [
        [
            writer.cell(f"col_{name}", "word"),
            *(writer.cell(found[name], style) for found in metrics.values()),
        ]
        for name, style in (
            ("n", "count"),
            ("accuracy", "percent!"),
            ("balanced_accuracy", "percent!"),
            ("kappa", "unit!"),
            ("expected_cost", "number!"),
        )
    ]
    rows.insert(
        2,
        [
            writer.cell("col_interval", "word"),
            *(Cell(_interval(writer, *found.accuracy_interval)) for found in metrics.values()),
        ],
    )
    finding = ""
    if len(metrics) == 2:
        gap = metrics["training"].accuracy - metrics["held_out"].accuracy
        finding = say("metrics_overfit" if gap > 0.05 else "metrics_gap", gap=100 * abs(gap))
    return writer.table("metrics", [say("col_measure"), *map(say, metrics)], rows, finding=finding)


def _roc(writer: Writer, headline: str) -> Iterator[Block]:
    analysis, say = writer.analysis, writer.say
    table = writer.frame("roc")
    if len(analysis.classes) == 2:
        table = table.filter(pl.col("class") == analysis.summary.positive)
    held = table.filter(sample=headline)
    defined = held.drop_nulls("auc").sort("auc")
    if not defined.height:
        return
    key = "roc_finding_one" if held.height == 1 else "roc_finding"
    notes = [
        say(
            key,
            sample=say(headline),
            label=defined["class"][0],
            least=defined["auc"][0],
            most=defined["auc"][-1],
        )
    ]
    if held["within_folds"].any():
        notes.append(say("roc_within_folds"))
    elif analysis.summary.validation == "loo" and analysis.dataset.rows.count < 1000:
        notes.append(say("roc_pooled"))
    if analysis.roc_rows:
        notes.append(say("roc_sample", rows=analysis.roc_rows))
    styles = {
        "sample": "word",
        "class": "text",
        "auc": "unit!",
        "low": "unit!",
        "high": "unit!",
        "tpr": "percent!",
        "fpr": "percent!",
    }
    ordered = table.sort(pl.col("sample") != headline, maintain_order=True)
    yield writer.records("roc", ordered, styles, finding=writer.sentences(*notes), stub=2)
    yield figures.roc(writer, defined["class"].to_list(), notes[0])
    records = [
        {
            "class": each["class"],
            "criterion": name,
            "cutoff_value": each[f"{name}_cutoff"],
            "tpr": each[f"{name}_tpr"],
            "fpr": each[f"{name}_fpr"],
        }
        for each in held.to_dicts()
        for name in ("youden", "least_cost")
    ]
    scale = (
        "posterior"
        if analysis.classifier and analysis.classifier.model.rule.probabilistic
        else "margin"
    )
    styles = {
        "class": "text",
        "criterion": "word",
        "cutoff_value": "number!",
        "tpr": "percent!",
        "fpr": "percent!",
    }
    yield writer.records(
        "cutoffs",
        records,
        styles,
        guide=say(f"cutoffs_{scale}"),
        finding=say("cutoffs_finding"),
        stub=2,
    )


def rows(writer: Writer) -> Iterator[Block]:
    analysis, say = writer.analysis, writer.say
    for key in ("unlabelled", "misclassified", "atypical"):
        if not writer.has(key):
            continue
        table = writer.frame(key).head(min(writer.most_rows, writer.most_listed))
        styles = {name: style for name, style in _WHEREABOUTS.items() if name in table.columns}
        stub = len(styles)
        styles |= {
            name: "text"
            for name in ("actual", "predicted", "validated")
            if name == "predicted" or table[name].count()
        }
        header = [say(f"col_{name}") for name in styles]
        if "id" in styles:
            header[stub - 1] = analysis.dataset.coding.wanted.identifier or ""
        kind = "posterior" if f"posterior_{analysis.classes[0]}" in table.columns else "distance"
        measures, style = (
            [f"{kind}_{label}" for label in analysis.classes],
            "unit" if kind == "posterior" else "number",
        )
        if len(measures) <= _CLASSES_IN_A_ROW:
            styles |= dict.fromkeys(measures, style)
            header += [say(f"of_{kind}", label=label) for label in analysis.classes]
        else:
            table = table.with_columns(
                best=pl.max_horizontal(measures)
                if kind == "posterior"
                else pl.min_horizontal(measures)
            )
            styles["best"] = style
            header.append(say(f"col_best_{kind}"))
        records: list[dict[str, Any]] = table.select(*styles, "typicality", "note").to_dicts()
        styles["typicality"] = "p"
        header.append(say("col_typicality"))
        for record in records:
            codes = [code for code in (record["note"] or "").split("; ") if code and code != key]
            record["note"] = writer.voice.join(say(f"note_{code}") for code in codes)
        if any(record["note"] for record in records):
            styles["note"] = "text"
            header.append(say("col_note"))
        count = getattr(analysis.summary, key)
        guide = writer.sentences(say(f"{key}_guide"), say(f"rows_{kind}"))
        yield writer.records(
            key,
            records,
            styles,
            count,
            header=header,
            guide=guide,
            finding=say(f"{key}_finding", count=count),
            stub=stub,
            brief=key == "unlabelled",
        )


def predictions(writer: Writer) -> Iterator[Block]:
    classifier, dataset = writer.analysis.classifier, writer.analysis.dataset
    if classifier is None:
        return
    cases = next(next(iter(dataset.cases)).slices(len(writer.analysis.classes)))
    shown = np.flatnonzero(~cases.blank)[:_PREVIEWED_ROWS]
    table = cases.whereabouts(shown).hstack(
        classifier.frame(classifier.classify(cases), shown, writer.voice)
    )
    table = table.drop(table.columns[writer.most_columns : -4])
    styles = {
        name: _WHEREABOUTS.get(name, "unit" if dtype.is_float() else "text")
        for name, dtype in table.schema.items()
    }
    yield writer.records("predictions", table, styles, header=list(styles))


def comparison(writer: Writer) -> Iterator[Block]:
    if not writer.has("comparison"):
        return
    analysis, say, table = writer.analysis, writer.say, writer.frame("comparison")
    measures = {
        "accuracy": "percent",
        "balanced_accuracy": "percent",
        "auc": "unit",
        "expected_cost": "unit",
    }
    names = {name: say(f"contender_{name}") for name in CONTENDERS}
    cells = [
        [
            Cell(names[each["method"]] + " *" * each["recommended"]),
            *(
                writer.cell(each[name + part], style)
                for name, style in measures.items()
                for part in ("", "_se")
            ),
        ]
        for each in table.to_dicts()
    ]
    header = [
        say("col_method"),
        *(say(f"col_{part}") for name in measures for part in (name, "se")),
    ]
    best = table.filter("best")["method"][0]
    key = "comparison_best" if best == analysis.summary.method else "comparison_finding"
    finding = say(key, best=names[best], recommended=names[analysis.summary.method])
    yield writer.table("comparison", header, cells, finding=finding, brief=True)
    for name in analysis.skipped:
        yield from (replace(each, brief=True) for each in writer.skipped(name, names[name]))
    yield figures.comparison(writer, names, finding)
    if (rows_ := writer.frame("disagreements").head(writer.most_listed)).height:
        styles = {name: _WHEREABOUTS.get(name, "text") for name in rows_.columns}
        header = [names.get(name) or say(f"col_{name}") for name in styles]
        count, stub = analysis.summary.disagreements, rows_.columns.index("actual") + 1
        yield writer.records(
            "disagreements",
            rows_,
            styles,
            count,
            header=header,
            finding=say("disagreements_finding", count=count),
            stub=stub,
        )
