"""The report's lists of the user's rows."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from discrim.analysis.results import Outcome
from discrim.report.document import Block
from discrim.report.writer import Writer

_CLASSES_IN_A_ROW = 6
_PREVIEWED_ROWS = 10
WHEREABOUTS = {"file": "text", "row": "index", "id": "text"}


def rows(writer: Writer[Outcome]) -> Iterator[Block]:
    outcome, say = writer.outcome, writer.say
    for key in ("unlabelled", "misclassified", "atypical"):
        if not writer.has(key):
            continue
        table = writer.frame(key).head(min(writer.most_rows, writer.most_listed))
        styles = {name: style for name, style in WHEREABOUTS.items() if name in table.columns}
        stub = len(styles)
        styles |= {
            name: "text"
            for name in ("actual", "predicted", "validated")
            if name == "predicted" or table[name].count()
        }
        header = [say(f"col_{name}") for name in styles]
        if "id" in styles:
            header[stub - 1] = outcome.origin.identifier or ""
        kind = "posterior" if f"posterior_{outcome.classes[0]}" in table.columns else "distance"
        measures, style = (
            [f"{kind}_{label}" for label in outcome.classes],
            "unit" if kind == "posterior" else "number",
        )
        if len(measures) <= _CLASSES_IN_A_ROW:
            styles |= dict.fromkeys(measures, style)
            header += [say(f"of_{kind}", label=label) for label in outcome.classes]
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
            record["note"] = writer.translator.join(say(f"note_{code}") for code in codes)
        if any(record["note"] for record in records):
            styles["note"] = "text"
            header.append(say("col_note"))
        count = getattr(outcome.summary, key)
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


def predictions(writer: Writer[Outcome]) -> Iterator[Block]:
    table = writer.outcome.classified.first(_PREVIEWED_ROWS, writer.translator)
    table = table.drop(table.columns[writer.most_columns : -4])
    styles = {
        name: WHEREABOUTS.get(name, "unit" if dtype.is_float() else "text")
        for name, dtype in table.schema.items()
    }
    yield writer.records("predictions", table, styles, header=list(styles))
