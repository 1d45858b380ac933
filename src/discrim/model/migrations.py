"""Brings the content of an older model file to the next format version."""

from collections.abc import Callable
from typing import Any

Body = dict[str, Any]


def _from_version_1(body: Body) -> Body:
    """Version 1 kept only the selected columns and no steps, and its states had no types."""
    features, levels, members = body.pop("features"), body.pop("levels"), len(body["rules"])
    preprocessing: Body = {"categorical": list(levels)} if levels else {}
    steps = []
    if body["ensemble"]:
        preprocessing |= {"balance": "easy-ensemble", "members": members}
        steps.append({"kind": "easy-ensemble", "seed": 0, "members": members})
    for rule in body["rules"] if body["method"] == "kernel-fisher" else ():
        axes = rule["state"]
        rule["state"] = {"scale": axes.pop("scale"), "landmarks": axes.pop("rows"), "axes": axes}
    schema = {"columns": body.pop("columns"), "precision": body.pop("precision")}
    return body | {
        "preprocessing": preprocessing,
        "encoding": features and {"features": features, "levels": levels},
        "inputs": schema,
        "steps": steps,
        "rule_inputs": None,
        "axes": None,
        "ordinary": None,
        "unresampled": None,
    }


# By the version that each one reads. Version 3 only adds fields, which have defaults.
MIGRATIONS: dict[int, Callable[[Body], Body]] = {1: _from_version_1, 2: dict}
