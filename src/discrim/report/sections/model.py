"""The section on how the rule was made: what its method and steps chose, found or left out.

Any table that a method or a step returns from `tables()` is shown, with no change needed here.
The report's catalog may give it a caption under its key, a "<key>_guide", a "<key>_finding",
whose fields are those of its last row, and headings under "col_<column>".
"""

from collections.abc import Iterator

from discrim.analysis.results import Outcome
from discrim.base.messages import catalog
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.sections.listings import locating_styles
from discrim.report.sections.method import analyze_command, setting
from discrim.report.writer import Writer, default_styles

# By table, the columns that are better shown otherwise than their types suggest.
_SPECIAL_STYLES = {
    "subclasses": {"count": "count", "share": "percent"},
}
# These have sections of their own, in `variables`, `stepwise`, `pca` and `pls`.
_SHOWN_ELSEWHERE = ("importance", "stepwise", "pca", "pls")

# A longer list of outliers goes in the appendix. It is a judgement of what the body has room for.
_MOST_OUTLIERS_IN_BODY = 10


def model(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the automatic choice's candidates, the method's and steps' tables, and the outliers."""
    if writer.has("candidates"):
        yield from _candidates(writer)
    for key in _keys_of_method_and_steps(writer):
        table = writer.frame(key)
        styles = default_styles(table) | _SPECIAL_STYLES.get(key, {})
        yield writer.records(key, table, styles, finding=_finding(writer, key))
    if writer.has("outliers"):
        yield _outliers(writer)


def _keys_of_method_and_steps(writer: Writer[Outcome]) -> list[str]:
    """Return the keys of the method's tables and then the steps', for those that belong here."""
    if not writer.outcome.predictions:
        return []  # A comparison keeps no model.
    fitted = writer.outcome.model
    tables = dict(fitted.recipe.method.tables(fitted.rule))
    for step in fitted.steps:
        tables.update(step.tables())
    return [key for key, records in tables.items() if records and key not in _SHOWN_ELSEWHERE]


def _finding(writer: Writer[Outcome], key: str) -> str:
    """Return the sentence on one of those tables, or "" if the catalog has none."""
    table = writer.frame(key)
    if key == "subclasses":
        counts = table["class"].value_counts()["count"]
        entry = "subclasses_alike" if counts.n_unique() == 1 else "subclasses_finding"
        return writer.finding(entry, least=counts.min(), most=counts.max())
    if f"{key}_finding" not in catalog("report"):
        return ""
    # In a table of components, the last row has their number and their cumulative shares.
    return writer.finding(f"{key}_finding", **table.row(-1, named=True))


def _outliers(writer: Writer[Outcome]) -> TableBlock:
    """Return the list of the training rows that the robust estimates leave out."""
    table = writer.frame("outliers")
    locating = locating_styles(table)
    return writer.records(
        "outliers",
        table.head(writer.most_listed),
        locating | {"actual": "class", "ratio": "number", "variable": "text"},
        total_rows=table.height,
        stub=len(locating),
        kept="atypical",
        finding=writer.finding("outliers_finding", count=table.height),
        brief=True,
        appendix=table.height > _MOST_OUTLIERS_IN_BODY,
    )


def _candidates(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the table of what `--method auto` tried, and the command that fits its choice."""
    table = writer.frame("candidates")
    # The other columns are options, the method among them. Each is null where it is not set.
    options_by_candidate = [
        {name: value for name, value in options.items() if value is not None}
        for options in table.drop("accuracy", "loss", "chosen").to_dicts()
    ]
    records = table.to_dicts()
    for record, options in zip(records, options_by_candidate, strict=True):
        method_name = writer.say(f"contender_{record['method']}")
        record["method"] = f"{method_name} *" if record["chosen"] else method_name
        record["options"] = writer.clauses(
            setting(writer, name, value) for name, value in options.items() if name != "method"
        )

    chosen = table["chosen"].arg_true()[0]
    finding = writer.finding(
        "candidates_finding",
        method=writer.say(f"contender_{table['method'][chosen]}"),
        loss=table["loss"][chosen],
    )
    styles = {"method": "text", "options": "text", "accuracy": "percent", "loss": "unit"}
    yield writer.records("candidates", records, styles, finding=finding, stub=2)

    if writer.translator.interface == "page":  # A command is of no use there.
        return
    # The short report of a comparison has a command of its own.
    brief = writer.outcome.kind == "analyze"
    options = {**writer.outcome.options, **options_by_candidate[chosen]}
    # The automatic choice is calibrated by default, and the rule that it chose is not.
    if writer.outcome.request.calibrate is not False:
        options["calibrate"] = True
    command = analyze_command(writer.outcome, options)
    yield Paragraph(writer.say("fit_directly"), "advice", brief=brief)
    yield Paragraph(command, "code", brief=brief)
