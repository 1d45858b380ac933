"""Lists of the user's own rows: those to classify, the misclassified, the atypical, and a preview.

A rule with probabilities gives each row a column "posterior_<class>" for every class, and any
other rule gives "distance_<class>". In this module `measure` is that first word.
"""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from discrim.analysis.name_lists import CLASS_LIST
from discrim.analysis.results import Outcome
from discrim.base.messages import Translator
from discrim.report.document import Block, TableBlock
from discrim.report.rest_class import rest_names
from discrim.report.writer import Writer, count_text, percent, top_rows

# With more classes than a page has room for, only the best class's measure is shown.
_MOST_CLASS_COLUMNS = 6
# The rows to classify are what many users came for, so a file lists at least this many.
_LEAST_UNLABELLED_LIMIT = 50
_PREVIEWED_ROWS = 10
# A preview that is too wide still keeps its last columns, from typicality on.
_CLOSING_COLUMNS = 6

_ROLES = ("train", "test", "unlabelled", "excluded")
# The columns that say where a row lies in the user's files, with their styles.
_LOCATING_STYLES = {"file": "text", "row": "index", "id": "text"}


def locating_styles(table: pl.DataFrame) -> dict[str, str]:
    """Return the styles of a table's columns that say where each row is: file, row and id."""
    return {column: style for column, style in _LOCATING_STYLES.items() if column in table.columns}


def rows(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the lists of the rows to classify, the misclassified rows and the atypical ones."""
    summary = writer.outcome.summary
    counts = {
        "unlabelled": summary.unlabelled,
        "misclassified": summary.misclassified,
        "atypical": summary.atypical,
    }
    for key, count in counts.items():
        if writer.has(key):
            yield _listing(writer, key, count)


def _listing(writer: Writer[Outcome], key: str, count: int) -> TableBlock:
    """Return one list. There are `count` such rows in all, of which the result has the first."""
    outcome = writer.outcome
    listed = writer.frame(key)
    measure = "posterior" if f"posterior_{outcome.classes[0]}" in listed.columns else "distance"
    most = writer.most_listed
    if key == "unlabelled" and not writer.plain:
        most = max(most, _LEAST_UNLABELLED_LIMIT)
    shown = top_rows(listed, _priority(key, measure, outcome.classes), most)
    is_ranked = shown.height < listed.height

    shown = _with_printed_columns(writer, shown, key, measure)
    leading = _leading_styles(shown) if key == "unlabelled" else {}
    styles, header, spans = _columns(writer, shown, measure, leading)
    guide = [
        writer.say(f"{key}_guide"),
        *_leading_guides(writer, leading),
        writer.say("typicality_guide"),
    ]
    if is_ranked and listed.height < count:
        guide.append(writer.say("ranked_among", count=listed.height))
    return writer.records(
        key,
        shown,
        styles,
        header=header,
        spans=spans,
        total_rows=count,
        kept=key if is_ranked else "first",
        elsewhere="cut_cases",
        guide=writer.sentences(*guide),
        finding=_finding(writer, key, count),
        stub=len(locating_styles(shown)),
        brief=key == "unlabelled",
        appendix=key != "unlabelled",
    )


def _leading_styles(table: pl.DataFrame) -> dict[str, str]:
    """Return the styles of the columns beside the class of a row to classify, if not empty."""
    styles = {"confidence": "percent", "plausible": "text", "gap_accuracy": "percent"}
    return {
        column: style
        for column, style in styles.items()
        if column in table.columns and table[column].count()
    }


def _leading_guides(writer: Writer[Outcome], leading: Mapping[str, str]) -> list[str]:
    """Return the sentence on how to read each of those columns."""
    calibration = writer.outcome.model.calibration
    if calibration is None:
        return []
    nominal = count_text(100 * calibration.coverage)
    return [writer.say(f"{column}_guide", nominal=nominal) for column in leading]


def _priority(key: str, measure: str, classes: Sequence[str]) -> pl.Expr:
    """Return an expression that is greatest for the rows of a list that most need a look.

    Those are the least typical of the atypical rows, the least certain of the rows to classify,
    and the misclassified rows whose own class is farthest behind the best.
    """
    if key == "atypical":
        return -pl.col("typicality")
    # The greater a class's merit, the better the row fits it.
    sign = 1 if measure == "posterior" else -1
    merits = [pl.col(f"{measure}_{label}") * sign for label in classes]
    best_merit = pl.max_horizontal(merits)
    if key == "unlabelled":
        # A row with no confidence, as for its gaps, comes before all that have one.
        confidence = pl.col("confidence").fill_null(-1.0)
        return pl.struct(doubt=-confidence, merit=-best_merit.fill_null(-float("inf")))

    actual = pl.col("actual").cast(pl.String)
    actual_merit = pl.coalesce(
        pl.when(actual == label).then(merit) for label, merit in zip(classes, merits, strict=True)
    )
    lead = best_merit - actual_merit.fill_null(pl.min_horizontal(merits))
    # A struct sorts by its first field: a test row's mistake counts for more than any other's.
    return pl.struct(tested=pl.col("role") == "test", lead=lead)


def _with_printed_columns(
    writer: Writer[Outcome], table: pl.DataFrame, key: str, measure: str
) -> pl.DataFrame:
    """Return the rows with their roles as the catalog's keys, and their notes in words.

    If the classes are too many for a column each, "best" has the best class's measure.
    """
    notes = []
    for codes in table["note"].fill_null("").cast(pl.String):
        # Every row of the atypical list is atypical, so that note is left out there.
        kept_codes = [code for code in codes.split("; ") if code and code != key]
        words = [writer.say(f"note_{code}") for code in kept_codes]
        notes.append(writer.translator.join(words) if words else "")
    sets = [
        None
        if text is None
        else writer.translator.join(map(writer.class_name, CLASS_LIST.split(text)))
        for text in table["plausible"]
    ]
    table = table.with_columns(
        role="sample_" + pl.col("role"),
        note=pl.Series(notes, dtype=pl.String),
        plausible=pl.Series(sets, dtype=pl.String),
    )

    classes = writer.outcome.classes
    if len(classes) <= _MOST_CLASS_COLUMNS:
        return table
    by_class = [f"{measure}_{label}" for label in classes]
    best = pl.max_horizontal(by_class) if measure == "posterior" else pl.min_horizontal(by_class)
    return table.with_columns(best=best).drop(by_class)


def _columns(
    writer: Writer[Outcome], table: pl.DataFrame, measure: str, leading: Mapping[str, str]
) -> tuple[dict[str, str], list[str], list[str]]:
    """Return a list's styles, its headings and its upper headings, which it may lack.

    A column that would tell nothing about these rows is left out. The `leading` styles are of the
    columns that come straight after the classes.
    """
    outcome = writer.outcome
    styles = locating_styles(table)
    headings = {"id": outcome.origin.identifier or "", "best": writer.heading(f"best_{measure}")}
    spans = {}

    roles = table["role"]
    if roles.n_unique() > 1 or (outcome.kind == "analyze" and roles[0] == "sample_test"):
        styles["role"] = "word"
    for column in ("actual", "predicted", "validated"):
        if column == "predicted" or table[column].count():
            styles[column] = "class"
    styles |= leading

    measure_style = "unit" if measure == "posterior" else "number"
    if "best" in table.columns:
        styles["best"] = measure_style
    else:
        for label in outcome.classes:
            column = f"{measure}_{label}"
            styles[column] = measure_style
            headings[column] = writer.class_name(label)
            spans[column] = writer.say(f"span_{measure}")
    styles["typicality"] = "p"
    if any(table["note"]):
        styles["note"] = "text"

    header = [headings.get(column, writer.heading(column)) for column in styles]
    upper_header = [spans.get(column, "") for column in styles] if spans else []
    return styles, header, upper_header


def _finding(writer: Writer[Outcome], key: str, count: int) -> str:
    """Return the sentence on how many rows a list has.

    If every row to classify is in the result, the sentence also says how many each class got.
    """
    if key == "misclassified":
        return ""  # The count is that of the list's own rows, or is in its caption.
    listed = writer.frame(key)
    sizes = listed["predicted"].drop_nulls().value_counts()
    if key != "unlabelled" or listed.height < count or not sizes.height:
        return writer.finding(f"{key}_finding", count=count)
    # Classes of equal size go in order of name. Numbers are left as such, so that 2 precedes 10.
    named_sizes = [
        (writer.class_name(label) if isinstance(label, str) else label, size)
        for label, size in sizes.rows()
    ]
    named_sizes.sort(key=lambda pair: (-pair[1], pair[0]))
    shares = [writer.say("assigned", label=name, count=size) for name, size in named_sizes]
    confidences = listed["confidence"].drop_nulls().to_list()
    if len(confidences) < sizes["count"].sum():
        return writer.finding("unlabelled_assigned", count=count, shares=shares)
    least = percent(min(confidences))
    most = percent(max(confidences))
    code = "unlabelled_confident" if least == most else "unlabelled_confident_range"
    return writer.finding(code, count=count, shares=shares, least=least, most=most)


def result_columns(first: pl.DataFrame) -> list[str]:
    """Return the names of the columns of results, from a table of the first predictions."""
    return [column for column in first.columns if column not in _LOCATING_STYLES]


def prediction_headings(
    results: Sequence[str], names: Mapping[str, str], translator: Translator
) -> list[str]:
    """Return what a reader is shown for the predictions' columns of results.

    `results` has their names, such as "posterior_setosa". `names` is from `rest_names`.
    """
    shown = []
    for column in results:
        kind, _, label = column.partition("_")
        shown.append(translator(f"report.heading_{kind}", label=names.get(label, label)))
    return shown


def with_translated_values(
    table: pl.DataFrame, results: Sequence[str], names: Mapping[str, str], translator: Translator
) -> pl.DataFrame:
    """Return a table of predictions with its roles and classes in the reader's language.

    `results` gives the usual names of its last columns. Their actual names may differ, so as not
    to clash with the user's own columns. `names` is from `rest_names`.
    """
    actual_names = dict(zip(results, table.columns[-len(results) :], strict=True))
    words = {"role": {role: translator(f"report.role_{role}") for role in _ROLES}}
    if names:
        words["predicted"] = dict(names)
        words["validated"] = dict(names)
        sets = table[actual_names["plausible"]].drop_nulls().unique()
        words["plausible"] = {text: _set_in_words(text, names) for text in sets}
    return table.with_columns(
        table[actual_names[column]].replace(mapping) for column, mapping in words.items()
    )


def _set_in_words(text: str, names: Mapping[str, str]) -> str:
    return CLASS_LIST.join(names.get(label, label) for label in CLASS_LIST.split(text))


def predictions(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the web page's preview of the first rows of the predictions file."""
    translator = writer.translator
    names = rest_names(writer.outcome, translator)
    table = writer.outcome.required_predictions.first(_PREVIEWED_ROWS, translator)
    table = table.drop(table.columns[writer.most_columns : -_CLOSING_COLUMNS])
    results = result_columns(table)

    styles = locating_styles(table)
    header = [writer.heading(column) for column in styles]
    for column in results:
        styles[column] = "unit" if table[column].dtype.is_float() else "text"
    header += prediction_headings(results, names, translator)
    shown = with_translated_values(table, results, names, translator)
    yield writer.records("predictions", shown, styles, header=header, appendix=False)
