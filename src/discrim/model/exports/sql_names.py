"""The names of a query's columns, where the databases treat them otherwise than a file does.

PostgreSQL cuts a name at 63 bytes, SQLite and DuckDB ignore its case, and DuckDB's import of a CSV
file takes the padding off a header.
"""

from collections.abc import Iterable, Mapping, Sequence

from discrim.model.exports.sql_text import quoted_name

_MOST_NAME_BYTES = 63


def _shortened(name: str) -> str:
    """Return a name as PostgreSQL keeps it, which is cut between characters."""
    return name.encode()[:_MOST_NAME_BYTES].decode(errors="ignore")


def confusable_names(names: Iterable[str]) -> dict[str, list[str]]:
    """Return, for each name that some database takes for others of them, those others."""
    groups: dict[bytes, list[str]] = {}
    for name in names:
        # The databases ignore case only in ASCII, as `bytes.lower` does.
        groups.setdefault(_shortened(name).encode().lower(), []).append(name)
    return {
        name: [other for other in group if other != name]
        for group in groups.values()
        if len(group) > 1
        for name in group
    }


def is_told_apart(name: str, others: Sequence[str]) -> str:
    """Return the condition that the database does not take a name for any of the others.

    If it does, the innermost SELECT finds the name in its own table, and not in the outer one.
    """
    column = quoted_name(name)
    conditions = []
    for other in others:
        inner = f"SELECT {column} FROM (SELECT 0 AS {quoted_name(other)}) AS other"
        conditions.append(f"(SELECT ({inner}) FROM (SELECT 1 AS {column}) AS own) = 1")
    return " AND ".join(conditions)


def measure_names(measure: str, names: Sequence[str], other_names: Sequence[str]) -> list[str]:
    """Return the names of the measures' columns, such that no database confuses any two.

    If one would, each gets its class's number, as in posterior_2_<class>.
    """
    if confusable_names([*other_names, *names]).keys().isdisjoint(names):
        return list(names)
    return [name.replace(measure, f"{measure}_{number}", 1) for number, name in enumerate(names, 1)]


def source_table(table: str, headers: Mapping[str, str]) -> str:
    """Return the user's table as a source, with each column under its name in the analysis.

    `headers` gives the file's own header for each name that was tidied, and the query copies that
    column to the tidy name. If the import has tidied it too, as DuckDB's does, then the header
    finds only a stand-in, and the table's own column comes before the copy and hides it.
    """
    if not headers:
        return quoted_name(table)
    copies = [
        f"'no such column' AS {quoted_name(header)}, {quoted_name(header)} AS {quoted_name(name)}"
        for name, header in headers.items()
    ]
    return f"(SELECT *, {', '.join(copies)} FROM {quoted_name(table)})"
