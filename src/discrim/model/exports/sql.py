"""One SELECT. What is needed more than once is worked out in an earlier stage of its WITH list."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from discrim.base.messages import DiscrimError, Message, notice
from discrim.model.exports.computation import Computation
from discrim.model.exports.sql_terms import Part, Term, Terms, literal, quoted, table_column

_MOST_COLUMNS = {"PostgreSQL": 1664, "SQLite": 2000}
_ALL_ROWS = 10**15
_LONGEST_COMPILED = 30_000  # Characters


def query(computation: Computation, table: str, keep: Sequence[str]) -> tuple[str, list[Message]]:
    """The query, and what the user should know about it."""
    names = [*keep, "predicted", *computation.names]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DiscrimError("kept_twice", column=repeated[0])
    terms = Terms()
    cases = "".join(
        f" WHEN {at} THEN {literal(each)}" for at, each in enumerate(computation.labels)
    )
    results: list[Part] = [
        *(Term([table_column(column)], apart=True) for column in keep),
        Term(["CASE ", terms.of(computation.choice), cases, " END"]),
        *terms.all_of(computation.measures),
    ]
    plan = _Plan([Term([each], apart=True) for each in results])
    fence = _fence(sum(len(column) for columns in plan.stages for column in columns))
    source, stages = f"{quoted(table)} AS t", []
    for at, columns in enumerate(plan.stages, 1):
        stages.append(f"discrim_{at} AS (SELECT\n{_listed(columns)}\n  FROM {source} {fence})")
        source = f"discrim_{at}"
    outputs = [f"{each} AS {quoted(name)}" for each, name in zip(plan.results, names, strict=True)]
    inner = ",\n".join(stages)
    text = f"SELECT\n{_listed(outputs)}\nFROM (WITH\n{inner}\nSELECT * FROM {source}) AS results\n"
    widest = max(map(len, plan.stages))
    unable = [name for name, most in _MOST_COLUMNS.items() if widest > most]
    return text, [notice("sql_too_wide", count=widest, databases=unable)] * bool(unable)


def _fence(length: int) -> str:
    """What stops a database from merging stages, and copying each expression into all its uses.

    PostgreSQL compiles a query that it thinks costly, which takes minutes for a long one. Given a
    limit that it cannot see, it expects few rows, and does not.
    """
    limit = f"(SELECT {_ALL_ROWS})" if length > _LONGEST_COMPILED else _ALL_ROWS
    return f"LIMIT {limit} OFFSET 0"


def _listed(columns: Sequence[str]) -> str:
    return ",\n".join(f"    {column}" for column in columns)


def _inner(term: Term) -> Iterator[Term]:
    return (part for part in term.parts if isinstance(part, Term))


class _Plan:
    """Puts each column in the earliest stage that can have it, and keeps it until its last use."""

    def __init__(self, results: Sequence[Term]) -> None:
        order: dict[Term, None] = {}  # Each term after those that are in it.
        for result in results:
            self._visit(result, order)
        uses, columns = Counter[Term](), set()
        for term in reversed(order):
            if term.apart or (uses[term] > 1 and not term.cheap):
                columns.add(term)
            for inner in _inner(term):
                uses[inner] += 1 if term in columns else uses[term]
        first: dict[Term, int] = {}
        for term in order:
            first[term] = max((first[each] + (each in columns) for each in _inner(term)), default=0)
        self._names = {
            term: f"v{at}" for at, term in enumerate(filter(columns.__contains__, order))
        }
        self._last = dict.fromkeys(results, max(first.values()))
        texts = {term: self._text(term, first[term]) for term in self._names}
        self.stages: list[list[str]] = [[] for _ in range(max(first.values()) + 1)]
        for term, name in self._names.items():
            self.stages[first[term]].append(f"{texts[term]} AS {name}")
            for stage in self.stages[first[term] + 1 : self._last[term] + 1]:
                stage.append(name)
        self.results = [self._names[each] for each in results]

    def _visit(self, term: Term, order: dict[Term, None]) -> None:
        for inner in _inner(term):
            if inner not in order:
                self._visit(inner, order)
        order[term] = None

    def _text(self, term: Term, stage: int) -> str:
        pieces = []
        for part in term.parts:
            if isinstance(part, str):
                pieces.append(part)
            elif part in self._names:
                self._last[part] = max(self._last.get(part, 0), stage - 1)
                pieces.append(self._names[part])
            else:
                pieces.append(self._text(part, stage))
        return "".join(pieces)
