"""All that is known of older model files: how to bring each to the next format version."""

from collections.abc import Callable
from typing import Any

import numpy as np

from discrim.core.moments import Moments
from discrim.methods.kernel_fisher.kernels import KernelFunction
from discrim.methods.kernel_fisher.method import KernelFisher
from discrim.methods.kernel_fisher.rule import FeatureSpace, KernelRule
from discrim.methods.method import AnyMethod
from discrim.model.json_values import from_json
from discrim.model.model import Model
from discrim.model.typicality import has_few_rows_to_select
from discrim.rules.linear import no_bias
from discrim.rules.rule import Rule
from discrim.rules.typicality.normal_law import RetiredTail
from discrim.rules.typicality.reference import Reference

Body = dict[str, Any]


def _from_version_1(body: Body) -> Body:
    """Return version 2. Version 1 kept only the selected columns, and had no steps."""
    features = body.pop("features")
    levels = body.pop("levels")
    preprocessing: Body = {"categorical": list(levels)} if levels else {}
    steps = []
    if body["ensemble"]:
        members = len(body["rules"])
        preprocessing |= {"balance": "easy-ensemble", "members": members}
        steps.append({"kind": "easy-ensemble", "seed": 0, "members": members})
    if body["method"] == "kernel-fisher":
        for rule in body["rules"]:
            # The axes' own fields lay beside these two.
            fields = rule["state"]
            scale = fields.pop("scale")
            landmarks = fields.pop("rows")
            rule["state"] = {"scale": scale, "landmarks": landmarks, "axes": fields}
    inputs = {"columns": body.pop("columns"), "precision": body.pop("precision")}
    return body | {
        "preprocessing": preprocessing,
        "choice": None,
        "cutoff": None,
        "encoding": {"features": features, "levels": levels} if features else None,
        "inputs": inputs,
        "steps": steps,
        "rule_inputs": None,
        "axes": None,
        "ordinary": None,
        "unresampled": None,
    }


def _from_version_2(body: Body) -> Body:
    """Return version 3, which only adds fields that have defaults to states and steps."""
    return body


def _from_version_3(body: Body) -> Body:
    """Return version 4, with the keys that it adds at the values that change nothing."""
    body["order"] = None
    body["calibration"] = None
    body["typicality"] = None
    body["reject"] = None
    return body


def _from_version_4(body: Body) -> Body:
    """Return version 5. What it adds of the training table and the validation is unknown."""
    body["identifier"] = None
    body["headers"] = {}
    body["training"] = None
    return body


# By the version that each one reads.
MIGRATIONS: dict[int, Callable[[Body], Body]] = {
    1: _from_version_1,
    2: _from_version_2,
    3: _from_version_3,
    4: _from_version_4,
}


def retired_reference(model: Model, ordinary: Body | None) -> Reference:
    """Return the reference of a file before version 4, whose rows are judged after every step."""
    reduces = any(step.reduces for step in model.recipe.steps)
    return Reference(
        overall=reduces and has_few_rows_to_select(model),
        retired_tail=from_json(RetiredTail, ordinary),
    )


def retired_rule(method: AnyMethod, moments: Moments, state: Body) -> Rule | None:
    """Return the saved rule if it is of a kind that no method fits any more, and otherwise None.

    There is one: version 1's kernel rule, which takes the nearest centroid on the axes and has no
    posteriors. It stays that rule when it is saved again, so a file of any version may hold it.
    """
    if not isinstance(method, KernelFisher) or state.get("slopes") is not None:
        return None
    space = from_json(FeatureSpace, {name: state[name] for name in ("scale", "landmarks", "axes")})
    n_varying = max(int(np.count_nonzero(space.scale)), 1)
    default_gamma = 1.0 if method.kernel == "linear" else 1 / n_varying
    centroids = space.axes.centroids
    return KernelRule(
        moments=moments,
        state=space,
        axes=space.axes,
        kernel=KernelFunction(method.kernel, method.gamma or default_gamma, method.degree),
        slopes=centroids,
        intercepts=no_bias(moments) - np.square(centroids).sum(axis=1) / 2,
    )
