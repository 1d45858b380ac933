"""Arranges a model's SQL expressions into one SELECT.

SQL has no variables. Written out in full, an expression that is used twice would be copied into
both places, and the query would grow with every level. So such an expression becomes a column of a
stage in a WITH list, and later stages use its name::

    SELECT v8 AS "predicted", v9 AS "posterior_a", ...
    FROM (WITH
    discrim_1 AS (SELECT <expression> AS v0, <expression> AS v1 FROM "data" AS t ...),
    discrim_2 AS (SELECT v1, <expression of v0 and v1> AS v2 FROM discrim_1 ...),
    ...
    SELECT * FROM discrim_5) AS results
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from discrim.base.messages import DiscrimError, Message, notice
from discrim.model.exports.computation import Computation
from discrim.model.exports.sql_cells import CellReader
from discrim.model.exports.sql_names import confusable_names, measure_names, source_table
from discrim.model.exports.sql_terms import TermBuilder
from discrim.model.exports.sql_text import Part, Term, literal, quoted_name, table_column

# The most columns that each database allows in a SELECT. DuckDB has no such limit.
_MOST_COLUMNS = {"PostgreSQL": 1664, "SQLite": 2000}
# A LIMIT that no table reaches.
_ALL_ROWS = 10**15
# A query of more characters than this is kept from PostgreSQL's compiler, which took five minutes
# over a model of ranks. That hides the row count from the planner, so a short query is left alone.
# Where the line lies is a judgement.
_MOST_COMPILED_CHARACTERS = 30_000


def sql_query(
    computation: Computation, table: str, keep: Sequence[str], headers: Mapping[str, str]
) -> tuple[str, list[Message]]:
    """Return the query that classifies the rows of `table`, and what the user should know of it.

    The query gives the columns in `keep`, then `predicted`, then a measure for each class.
    `headers` are the model's.
    """
    names_by_header = {header: name for name, header in headers.items()}
    keep = [names_by_header.get(column, column) for column in keep]
    first_names = [*keep, "predicted"]
    name_counts = Counter([*first_names, *computation.names])
    if repeated := [name for name, count in name_counts.items() if count > 1]:
        raise DiscrimError("kept_twice", column=repeated[0])
    last_names = measure_names(computation.measure, computation.names, first_names)
    read = {*computation.used_columns, *keep}
    source = source_table(table, {name: headers[name] for name in headers if name in read})
    plan = _StagePlan(_outputs(computation, keep))

    notices = _width_notices(plan)
    if last_names != computation.names:
        notices.append(notice("sql_numbered_names", example=last_names[0]))
    confusable = confusable_names(computation.encoding.columns)
    if columns := [column for column in confusable if column in read]:
        notices.append(notice("sql_confusable_columns", columns=columns))
    return _query_text(plan, source, [*first_names, *last_names]), notices


def _outputs(computation: Computation, keep: Sequence[str]) -> list[Part]:
    """Return the expression for each column of the result."""
    label_cases = "".join(
        f" WHEN {index} THEN {literal(label)}" for index, label in enumerate(computation.labels)
    )
    kept = [Term([table_column(column)], own_column=True) for column in keep]
    builder = TermBuilder(CellReader(computation))
    # A row that gets no class has an index past the labels, for which CASE gives NULL.
    predicted = Term(["CASE ", builder.column(computation.choice), label_cases, " END"])
    return [*kept, predicted, *builder.all_columns(computation.measures)]


def _query_text(plan: _StagePlan, table: str, output_names: Sequence[str]) -> str:
    """Return the whole query, in which each stage reads the one before it.

    `table` is the SQL for what the first stage reads.
    """
    fence = _fence(sum(len(column) for columns in plan.stages for column in columns))
    source = f"{table} AS t"
    stages = []
    for number, columns in enumerate(plan.stages, 1):
        stage_name = f"discrim_{number}"
        stages.append(f"{stage_name} AS (SELECT\n{_select_list(columns)}\n  FROM {source} {fence})")
        source = stage_name
    with_list = ",\n".join(stages)
    outputs = [
        f"{column} AS {quoted_name(name)}"
        for column, name in zip(plan.output_columns, output_names, strict=True)
    ]
    return (
        f"SELECT\n{_select_list(outputs)}\n"
        f"FROM (WITH\n{with_list}\nSELECT * FROM {source}) AS results\n"
    )


def _fence(n_characters: int) -> str:
    """Return the clause that ends each stage of a query whose expressions are so long in all.

    It stops a database from merging the stages, and copying each expression into all its uses.

    PostgreSQL compiles a query that it thinks costly, which takes minutes for a long one. Given a
    limit that it cannot see, it expects few rows, and does not.
    """
    if n_characters > _MOST_COMPILED_CHARACTERS:
        return f"LIMIT (SELECT {_ALL_ROWS}) OFFSET 0"
    return f"LIMIT {_ALL_ROWS} OFFSET 0"


def _select_list(columns: Sequence[str]) -> str:
    return ",\n".join(f"    {column}" for column in columns)


def _width_notices(plan: _StagePlan) -> list[Message]:
    """Return a notice if the widest stage has more columns than some database allows."""
    n_columns = max(map(len, plan.stages))
    databases = [database for database, most in _MOST_COLUMNS.items() if n_columns > most]
    if not databases:
        return []
    return [notice("sql_too_wide", count=n_columns, databases=databases)]


class _StagePlan:
    """Puts each column in the earliest stage that can have it, and keeps it until its last use.

    Attributes
    ----------
    stages : list of list of str
        The select list of each stage: "<expression> AS v3" where a column is worked out, and "v3"
        where it is passed on.
    output_columns : list of str
        The name that each output has in the last stage.
    """

    def __init__(self, outputs: Sequence[Part]) -> None:
        output_terms = [Term([output], own_column=True) for output in outputs]
        terms = _innermost_first(output_terms)
        column_terms = _terms_with_columns(terms)
        first_stage = _earliest_stages(terms, column_terms)
        final_stage = max(first_stage.values())

        columns_in_order = [term for term in terms if term in column_terms]
        self._names = {term: f"v{index}" for index, term in enumerate(columns_in_order)}
        # The last stage that must give each column. Writing the expressions fills in the others.
        self._last_stage = dict.fromkeys(output_terms, final_stage)
        expressions = {term: self._expression(term, first_stage[term]) for term in self._names}

        self.stages: list[list[str]] = [[] for _ in range(final_stage + 1)]
        for term, name in self._names.items():
            self.stages[first_stage[term]].append(f"{expressions[term]} AS {name}")
            for stage in range(first_stage[term] + 1, self._last_stage[term] + 1):
                self.stages[stage].append(name)
        self.output_columns = [self._names[term] for term in output_terms]

    def _expression(self, term: Term, stage: int) -> str:
        """Return a term's SQL in a stage, and record that the stage before must give its inputs."""
        texts = []
        for part in term.parts:
            if isinstance(part, str):
                texts.append(part)
            elif part in self._names:
                self._last_stage[part] = max(self._last_stage.get(part, 0), stage - 1)
                texts.append(self._names[part])
            else:
                texts.append(self._expression(part, stage))
        return "".join(texts)


def _innermost_first(outputs: Sequence[Term]) -> list[Term]:
    """Return every term that the outputs need, once each, and after the terms that are in it."""
    visited: dict[Term, None] = {}  # A set that keeps its order.

    def visit(term: Term) -> None:
        for inner in term.inner_terms():
            if inner not in visited:
                visit(inner)
        visited[term] = None

    for output in outputs:
        visit(output)
    return list(visited)


def _terms_with_columns(terms: Sequence[Term]) -> set[Term]:
    """Return the terms that become columns: those that ask to, and costly ones that are used twice.

    `terms` are in the order of `_innermost_first`.
    """
    n_uses: Counter[Term] = Counter()
    column_terms = set()
    for term in reversed(terms):
        if term.own_column or (n_uses[term] > 1 and not term.cheap):
            column_terms.add(term)
        # A column's expression is written once, and any other term's at each of its uses.
        n_copies = 1 if term in column_terms else n_uses[term]
        for inner in term.inner_terms():
            n_uses[inner] += n_copies
    return column_terms


def _earliest_stages(terms: Sequence[Term], column_terms: set[Term]) -> dict[Term, int]:
    """Return the first stage, from 0, in which each term can be worked out.

    `terms` are in the order of `_innermost_first`. A column can be read from the next stage on.
    """
    stages: dict[Term, int] = {}
    for term in terms:
        stage = 0
        for inner in term.inner_terms():
            available = stages[inner] + 1 if inner in column_terms else stages[inner]
            stage = max(stage, available)
        stages[term] = stage
    return stages
