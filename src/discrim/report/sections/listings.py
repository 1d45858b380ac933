"""The report's lists of the user's rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from discrim.analysis.results import Outcome
from discrim.base.messages import Translator
from discrim.report.document import Block, TableBlock
from discrim.report.rest_class import rest_names
from discrim.report.writer import Writer

_CLASSES_IN_A_ROW = 6
_PREVIEWED_ROWS, _MOST_UNLABELLED = 10, 50
_ROLES = ("train", "test", "unlabelled", "excluded")
WHEREABOUTS = {"file": "text", "row": "index", "id": "text"}


def rows(writer: Writer[Outcome]) -> Iterator[Block]:
    return (
        _listing(writer, key)
        for key in ("unlabelled", "misclassified", "atypical")
        if writer.has(key)
    )


def _gravity(key: str, kind: str, classes: Sequence[str]) -> pl.Expr:
    """Greatest for the rows that most need a look: the doubtful, the surely wrong, the remote."""
    if key == "atypical":
        return -pl.col("typicality")
    merits = [pl.col(f"{kind}_{label}") * (1 if kind == "posterior" else -1) for label in classes]
    if key == "unlabelled":
        return -pl.max_horizontal(merits).fill_null(-float("inf"))
    place = pl.col("actual").cast(pl.String)
    own = pl.coalesce(
        pl.when(place == label).then(merit) for label, merit in zip(classes, merits, strict=True)
    )
    # A test row's mistake counts for more than any training row's.
    lead = pl.max_horizontal(merits) - own.fill_null(pl.min_horizontal(merits))
    return pl.struct(tested=pl.col("role") == "test", lead=lead)


def _listing(writer: Writer[Outcome], key: str) -> TableBlock:
    outcome, say, listed = writer.outcome, writer.say, writer.frame(key)
    kind = "posterior" if f"posterior_{outcome.classes[0]}" in listed.columns else "distance"
    most = max(writer.most_listed, _MOST_UNLABELLED * (key == "unlabelled" and not writer.plain))
    table = writer.top(listed, _gravity(key, kind, outcome.classes), most)
    styles = {name: style for name, style in WHEREABOUTS.items() if name in table.columns}
    stub = len(styles)
    if table["role"].n_unique() > 1 or (outcome.kind == "analyze" and table["role"][0] == "test"):
        table, styles = (
            table.with_columns(role="sample_" + pl.col("role")),
            styles | {"role": "word"},
        )
    styles |= {
        name: "text"
        for name in ("actual", "predicted", "validated")
        if name == "predicted" or table[name].count()
    }
    header = [say(f"col_{name}") for name in styles]
    if "id" in styles:
        header[stub - 1] = outcome.origin.identifier or ""
    measures, spans = [f"{kind}_{label}" for label in outcome.classes], [""] * len(styles)
    style = "unit" if kind == "posterior" else "number"
    if len(measures) <= _CLASSES_IN_A_ROW:
        styles |= dict.fromkeys(measures, style)
        header, spans = [*header, *outcome.classes], spans + [say(f"span_{kind}")] * len(measures)
    else:
        best = pl.max_horizontal(measures) if kind == "posterior" else pl.min_horizontal(measures)
        table, styles["best"] = table.with_columns(best=best), style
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
    ranked = table.height < listed.height
    guide = writer.sentences(
        say(f"{key}_guide"),
        say("typicality_guide"),
        say("ranked_among", count=listed.height) * (ranked and listed.height < count),
    )
    return writer.records(
        key,
        records,
        styles,
        count,
        header=header,
        spans=(spans + [""] * len(header))[: len(header)] if any(spans) else (),
        kept=key if ranked else "first",
        elsewhere="cut_cases",
        guide=guide,
        finding=_finding(writer, key, listed, count),
        stub=stub,
        brief=key == "unlabelled",
        appendix=key != "unlabelled",
    )


def _finding(writer: Writer[Outcome], key: str, listed: pl.DataFrame, count: int) -> str:
    given = (
        listed["predicted"]
        .drop_nulls()
        .value_counts(sort=True)
        .sort("count", "predicted", descending=[True, False])
    )
    if key != "unlabelled" or listed.height < count or not given.height:
        return writer.say(f"{key}_finding", count=count)
    shares = [writer.say("assigned", label=label, count=size) for label, size in given.rows()]
    return writer.say("unlabelled_assigned", count=count, shares=shares)


def headings(results: Sequence[str], names: Mapping[str, str], translator: Translator) -> list[str]:
    """What a reader is shown for the columns of results. `names` renames classes."""
    parts = (name.partition("_") for name in results)
    return [
        translator(f"report.heading_{kind}", label=names.get(label, label))
        for kind, _, label in parts
    ]


def worded(
    table: pl.DataFrame, results: Sequence[str], names: Mapping[str, str], translator: Translator
) -> pl.DataFrame:
    """With roles and classes in the reader's language. `results` names its last columns."""
    own = dict(zip(results, table.columns[-len(results) :], strict=True))
    roles = {role: translator(f"report.role_{role}") for role in _ROLES}
    words = {"role": roles} | ({"predicted": names, "validated": names} if names else {})
    return table.with_columns(
        table[own[name]].replace(dict(replacements)) for name, replacements in words.items()
    )


def result_columns(first: pl.DataFrame) -> list[str]:
    return [name for name in first.columns if name not in WHEREABOUTS]


def predictions(writer: Writer[Outcome]) -> Iterator[Block]:
    outcome, translator = writer.outcome, writer.translator
    table, names = (
        outcome.classified.first(_PREVIEWED_ROWS, translator),
        rest_names(outcome, translator),
    )
    table = table.drop(table.columns[writer.most_columns : -4])
    results = result_columns(table)
    styles = {
        name: WHEREABOUTS.get(name, "unit" if dtype.is_float() else "text")
        for name, dtype in table.schema.items()
    }
    header = [writer.say(f"col_{name}") for name in styles if name in WHEREABOUTS]
    yield writer.records(
        "predictions",
        worded(table, results, names, translator),
        styles,
        header=header + headings(results, names, translator),
        appendix=False,
    )
