"""The roles that the user gives to columns in the preview, and the options that they stand for."""

from collections.abc import Mapping
from typing import Any

from discrim.base.messages import DiscrimError, Message
from discrim.web.wording import Json

# Each role, in the order of the page's menu, and the option that gives it.
ROLE_OPTIONS = {
    "class": "target",
    "measurement": "numeric",
    "category": "categorical",
    "identifier": "id",
    "group": "groups",
    "weight": "weights",
    "split": "split",
    "unused": "exclude",
}
OPTION_ROLES = {option: role for role, option in ROLE_OPTIONS.items()}
# These options list any number of columns. The others take one.
LISTING_OPTIONS = ("numeric", "categorical", "exclude")
# The page's field for the value that marks a training row, in the column with the role "split".
_TRAINING_VALUE = "split="


def with_roles(options: Mapping[str, Any], roles: Mapping[str, str]) -> Json:
    """Return the options, with those that give the columns these roles.

    A column's role overrules whatever the options said of it. Of several identifiers, the first
    names the rows, and the others are only left out.
    """
    merged = _without_columns(options, roles)
    training_value = merged.pop(_TRAINING_VALUE, None)
    holders: dict[str, str] = {}  # Option that takes one column → the column that has it.
    for column, role in roles.items():
        option = ROLE_OPTIONS[role]
        if option == "id" and option in holders:
            option = "exclude"
        if option in LISTING_OPTIONS:
            merged.setdefault(option, []).append(column)
        elif option in holders:
            columns = [holders[option], column]
            name = Message(f"page.column_role_{role}")
            raise DiscrimError("role_twice", option=option, role=name, columns=columns)
        else:
            holders[option] = column
        if role in ("measurement", "category") and merged.get("predictors"):
            merged["predictors"].append(column)
    merged |= holders
    if training_value and merged.get("split"):
        merged["split"] += f"={training_value}"
    return merged


def _without_columns(options: Mapping[str, Any], columns: Mapping[str, str]) -> Json:
    """Return a copy of the options in which these columns have no role, with new lists."""
    remaining = dict(options)
    for option in (*OPTION_ROLES, "predictors"):
        value = remaining.pop(option, None)
        if value is None:
            continue
        if option in (*LISTING_OPTIONS, "predictors"):
            listed = value if isinstance(value, list | tuple) else [value]
            remaining[option] = [name for name in listed if str(name) not in columns]
        elif str(value) not in columns:
            remaining[option] = value
    return remaining
