"""The preview as the page shows it: the cells, each column's role, and any questions.

The roles are those that the analysis would decide, since the table is read just as for fitting.
Where that cannot be done, as before the class column is chosen, they go by the cells alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from discrim.analysis.questions import settle_doubts
from discrim.base.messages import DiscrimError, Message, Translator
from discrim.base.questions import Question
from discrim.data.column_roles import column_roles
from discrim.data.dataset import for_fitting
from discrim.data.preview import MOST_SHOWN_COLUMNS, MOST_SHOWN_FAULTS, Column, Preview, preview
from discrim.data.tables.columns import may_be_categories
from discrim.data.tables.reading import MOST_HELD_BYTES, open_table
from discrim.data.tables.table import Table
from discrim.request.layout import Layout
from discrim.request.options import Request
from discrim.web import form
from discrim.web.problems import Asked, describe_notice, describe_problem, describe_question
from discrim.web.roles import OPTION_ROLES, ROLE_OPTIONS, with_roles
from discrim.web.store import StoredFile
from discrim.web.wording import Json

# The role and the reason of a column that has been given none, by its kind.
_BY_KIND = {
    "number": ("measurement", "number"),
    "identifier": ("identifier", "seeming"),
    "weight": ("weight", "declared"),
    "text": ("unused", "text"),
    "sparse": ("unused", "sparse"),
    "empty": ("unused", "empty"),
}
_PREDICTOR_ROLES = ("measurement", "category")
_NUMERIC_ROLES = ("measurement", "weight")


@dataclass(frozen=True)
class _Decided:
    """What reading the table for an analysis has decided, as far as that got."""

    roles: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # With their reasons.
    notices: Sequence[Message] = ()
    questions: Sequence[Question] = ()
    problem: Message | None = None


def describe_preview(
    stored: StoredFile,
    options: Mapping[str, Any],
    roles: Mapping[str, str],
    translator: Translator,
) -> Json:
    """Return a table's first rows, columns, classes and questions, under the choices so far.

    A fault in the choices comes back under "problem", beside the table, so that it can be mended.
    Only a table that cannot be read at all is refused. Mappings whose order matters are lists.
    """
    name = stored.name_in(translator)
    options = {key: value for key, value in options.items() if key in form.PREVIEW_OPTIONS}
    shown, problem = _look(stored, name, options, roles)
    columns = set(shown.table.columns)
    present = {column: role for column, role in roles.items() if column in columns}
    decided = _Decided(notices=shown.notices, problem=problem or shown.counts.problem)
    given_roles = present
    if problem is None:
        options = with_roles(options, present)
        given_roles = _roles_in(options, shown) | present
        request = form.make_request(options, "analyze", {})
        # Reading a large file a second time would hold up every change of a role.
        is_small = shown.table.streamed_bytes <= MOST_HELD_BYTES
        if request.target in columns and decided.problem is None and is_small:
            decided = _decide(name, request, shown)

    asked = Asked("analyze", options, open_table=lambda: shown.table)
    described = [
        _describe_column(column, index, shown, given_roles, decided, translator)
        for index, column in enumerate(shown.columns)
    ]
    numeric = {column["name"] for column in described if column["role"] in _NUMERIC_ROLES}
    faults = {column: fault for column, fault in shown.faults.items() if column in numeric}
    problem = None if decided.problem in faults.values() else decided.problem
    counts = shown.counts
    return {
        "rows": shown.rows,
        "columns": described,
        "target": next((each["name"] for each in described if each["role"] == "class"), None),
        "cells": list(shown.cells.items()),
        "faults": [
            describe_problem(fault, translator, asked) | {"rows": shown.faulty_rows.get(column, [])}
            for column, fault in islice(faults.items(), MOST_SHOWN_FAULTS)
        ],
        "questions": [describe_question(each, translator, asked) for each in decided.questions],
        "notices": [describe_notice(each, translator, asked) for each in decided.notices],
        "absent": [column for column in roles if column not in present],
        "layout": vars(shown.table.layout),
        "labels": counts.labels,
        "classes": list(counts.classes.items()),
        "unlabelled": counts.unlabelled,
        "barred": form.barred_choices(list(counts.classes)),
        "problem": None if problem is None else describe_problem(problem, translator, asked),
    }


def _look(
    stored: StoredFile, name: str, options: Mapping[str, Any], roles: Mapping[str, str]
) -> tuple[Preview, Message | None]:
    """Return the preview under the choices or, if they are refused, one without, and the reason."""
    try:
        request = form.make_request(with_roles(options, roles), "analyze", {})
        table = _opened(stored.path, request.layout, request.target, name)
        return preview(table, request, name), None
    except DiscrimError as error:
        reading = {key: value for key, value in options.items() if key in form.READING_OPTIONS}
        return preview(stored.path, form.make_request(reading, "analyze", {}), name), error.message


@lru_cache(maxsize=1)
def _opened(path: Path, layout: Layout, target: str | None, name: str) -> Table:
    """Return an uploaded table. The last is kept, so a change of role need not open it again."""
    return open_table(path, layout, [target] if target else [], name)


def _roles_in(options: Mapping[str, Any], shown: Preview) -> dict[str, str]:
    """Return the roles that the options give to columns by name."""
    roles = {}
    if predictors := options.get("predictors"):
        roles = dict.fromkeys(set(shown.table.columns).difference(predictors), "unused")
    for option, role in OPTION_ROLES.items():
        named = options.get(option) or []
        roles |= dict.fromkeys(named if isinstance(named, list) else [named], role)
    return roles


def _decide(name: str, request: Request, shown: Preview) -> _Decided:
    """Read the table as an analysis would, and return what that decides or asks."""
    try:
        dataset = for_fitting(shown.table, request, None, {"data": name})
    except DiscrimError as error:
        return _Decided(notices=shown.notices, problem=error.message)
    questions = []
    try:
        dataset = settle_doubts(dataset, request)
    except DiscrimError as error:
        questions = error.questions

    in_question = {column for question in questions for column in question.columns}
    categories = dataset.coding.encoding.levels
    roles = {}
    for column, role, reason in column_roles(dataset, request):
        if role == "predictor":
            role = "category" if column in categories else "measurement"
        roles[column] = (
            role,
            "asked" if reason == "one_sign" and column in in_question else reason,
        )
    # The other notices say what the roles show already.
    notices = [*dataset.scan.notices, *dataset.coding.classes.notices, *dataset.remarks]
    return _Decided(roles, notices, questions)


def _describe_column(
    column: Column,
    index: int,
    shown: Preview,
    given_roles: Mapping[str, str],
    decided: _Decided,
    translator: Translator,
) -> Json:
    """Return a column with its role, the reason for it, and the roles that it could be given."""
    role, reason = decided.roles.get(column.name) or _BY_KIND[column.kind]
    given = given_roles.get(column.name)
    # Two findings stand against the user's word: related rows, and a column with nothing to use.
    is_overruled = reason in ("related_rows", "constant", "tolerance")
    if given is not None and not is_overruled:
        role = given
        reason = "given"

    possible = set(ROLE_OPTIONS)
    if column.kind == "text":
        possible.remove("weight")
    # The columns beyond those shown are too many to be looked into.
    if index < MOST_SHOWN_COLUMNS and not may_be_categories(shown.table, column.name):
        possible.remove("category")
    return {
        **vars(column),
        "role": role,
        "reason": translator(f"report.because_{reason}"),
        "given": given is not None,
        "roles": [each for each in ROLE_OPTIONS if each in possible or each == role],
    }


def changes_since(
    previous: Mapping[str, str], columns: Sequence[Json], translator: Translator
) -> list[str]:
    """Return sentences on how the columns in use differ from those of the file that was replaced.

    `previous` has each of that file's columns with its role.
    """
    roles = {column["name"]: column["role"] for column in columns}
    in_use = [name for name, role in previous.items() if role not in ("unused", "identifier")]
    was_predictor = {name for name in in_use if previous[name] in _PREDICTOR_ROLES}
    is_predictor = {name for name, role in roles.items() if role in _PREDICTOR_ROLES}
    dropped = was_predictor - is_predictor
    added = is_predictor - was_predictor
    changed = {
        "columns_gone": [name for name in in_use if name not in roles],
        "columns_dropped": [name for name in roles if name in dropped],
        "columns_added": [name for name in roles if name in added],
    }
    return [translator(f"page.{key}", columns=names) for key, names in changed.items() if names]
