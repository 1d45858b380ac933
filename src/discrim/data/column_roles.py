"""The role that each of a table's columns has in an analysis, and the reason for it."""

from collections.abc import Mapping
from typing import NamedTuple

from discrim.data.dataset import Dataset
from discrim.data.tables.identifiers import is_identifier_name
from discrim.request.options import Request


class ColumnRole(NamedTuple):
    """One row of the table `columns`. The report's catalog has each role and reason in words."""

    column: str
    role: str  # "class", "predictor", "identifier", "group", "weight", "split" or "unused".
    reason: str


def column_roles(dataset: Dataset, request: Request) -> list[ColumnRole]:
    """Return the role of every column of the table that a model was fitted to, in their order."""
    table = dataset.table
    coding = dataset.coding
    # A later entry overrules an earlier one.
    roles = dict.fromkeys(table.unnamed, ("unused", "empty"))
    if request.predictors is not None:
        roles = dict.fromkeys(table.columns, ("unused", "not_listed"))
    roles |= dict.fromkeys(table.find_all(request.exclude or (), "exclude"), ("unused", "excluded"))
    roles |= _candidate_roles(dataset.reasons, dataset)
    if table.codebook.weight and table.codebook.weight not in roles:
        roles[table.codebook.weight] = ("unused", "excluded")

    identifier = coding.wanted.identifier
    if identifier and request.id:
        roles[identifier] = ("identifier", "given")
    elif identifier and roles[identifier][0] == "unused":
        roles[identifier] = ("identifier", "names_rows")
    given = [
        (coding.wanted.target, "class", "given"),
        (coding.weights, "weight", "given" if request.weights else "declared"),
        (coding.groups, "group", "given" if request.groups else "related_rows"),
        (coding.split, "split", "given"),
    ]
    roles |= {column: (role, reason) for column, role, reason in given if column}
    return [ColumnRole(column, *roles[column]) for column in table.columns]


def _candidate_roles(reasons: Mapping[str, str], dataset: Dataset) -> dict[str, tuple[str, str]]:
    """Return the role and the reason of each column that could have been a predictor."""
    predictors = set(dataset.coding.encoding.columns)
    roles = {}
    for column, reason in reasons.items():
        if column in predictors:
            roles[column] = ("predictor", reason)
        elif dataset.left_out.get(column) == "identifier":
            roles[column] = ("identifier", reason)
        elif dataset.left_out.get(column) == "text" and is_identifier_name(column):
            roles[column] = ("identifier", "two_signs")
        else:
            # A column that was not left out at first fell below SPSS's tolerance.
            roles[column] = ("unused", dataset.left_out.get(column, "tolerance"))
    return roles
