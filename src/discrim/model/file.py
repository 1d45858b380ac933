"""The model file: versioned JSON that holds moments and options, from which the rule is rebuilt."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from discrim.base.files import PathLike, atomic_write, unreadable
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.canonical import Axes
from discrim.core.labels import label_text
from discrim.core.moments import Moments
from discrim.core.rows import Schema
from discrim.core.scatter import Scatter, qr_root
from discrim.model.cutoff import Cutoff
from discrim.model.json_values import array_from_json, from_json, to_json
from discrim.model.migrations import MIGRATIONS
from discrim.model.model import Model
from discrim.model.recipe import AutoChoice, Recipe
from discrim.rules.ensemble import EnsembleRule
from discrim.rules.typicality import TailCalibration
from discrim.steps.encode import Encoding
from discrim.version import __version__

FORMAT = "discrim-model"
VERSION = 3


def write_model(model: Model, path: PathLike) -> list[Message]:
    """Save the model, and return what the user should know about the file."""
    recipe, rule, members = model.recipe.requested, model.rule, model.rule.members
    if not rule.moments.width:
        raise DiscrimError("nothing_to_save")
    try:
        options = to_json(recipe.options)
    except TypeError as error:
        raise DiscrimError("cannot_save_densities") from error
    changed = rule.moments.schema.columns != model.schema.columns
    body = {
        "method": recipe.method.name,
        "options": options,
        "preprocessing": to_json(recipe.preprocessing),
        "choice": to_json(model.recipe.choice),
        "target": model.target,
        "min_posterior": model.min_posterior,
        "cutoff": to_json(model.cutoff),
        "rest": model.rest,
        "classes": [_label(label) for label in model.classes],
        "class_type": model.classes.dtype.str,
        "encoding": to_json(model.encoding),
        "inputs": _schema(model.schema),
        "steps": to_json(model.steps),
        "rule_inputs": _schema(rule.moments.schema) if changed else None,
        "rules": [
            {"moments": _moments(each.moments), "state": to_json(each.state)} for each in members
        ],
        "ensemble": _moments(rule.moments) if len(members) > 1 else None,
        "axes": to_json(model.axes),
        "ordinary": to_json(model.tail_calibration),
        "unresampled": model.unresampled and _moments(model.unresampled),
    }
    head = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "sha256": _digest(body),
    }
    with atomic_write(path) as stream:
        stream.write(json.dumps(head | body, ensure_ascii=False).encode())
    held = sum(each.state.held_rows for each in members)
    return [notice("model_holds_rows", rows=held)] if held else []


def read_model(path: PathLike, name: str | None = None) -> Model:
    name = name or str(path)
    try:
        body = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise unreadable(name, error) from error
    except (ValueError, RecursionError) as error:
        raise DiscrimError("damaged_model", path=name) from error
    if not isinstance(body, dict) or body.pop("format", None) != FORMAT:
        raise DiscrimError("not_a_model", path=name)
    version, digest = body.pop("version", None), body.pop("sha256", None)
    body.pop("written_by", None)
    if isinstance(version, int) and version > VERSION:
        raise DiscrimError("newer_model", path=name, version=version, known=VERSION)
    if version not in (VERSION, *MIGRATIONS) or digest != _digest(body):
        raise DiscrimError("damaged_model", path=name)
    try:
        for older in range(version, VERSION):
            body = MIGRATIONS[older](body)
        return _model(body)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise DiscrimError("damaged_model", path=name) from error


def _digest(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _schema(schema: Schema) -> dict[str, Any]:
    return {"columns": list(schema.columns), "precision": to_json(schema.precision)}


def _label(label: Any) -> Any:
    if isinstance(label, np.datetime64):
        return str(label)
    label = label.item() if isinstance(label, np.generic) else label
    if not isinstance(label, str | int | float):
        raise DiscrimError("cannot_save_label", label=repr(label))
    return label


def _moments(moments: Moments) -> dict[str, Any]:
    # A root may be the centred training rows themselves. Its QR factor does not give them away.
    scatters = [
        qr_root(scatter.values) if scatter.factored else scatter.values
        for scatter in moments.scatters
    ]
    return {
        "counts": moments.counts.tolist(),
        "anchors": moments.means.tolist(),
        "offsets": moments.means_from(moments.means).tolist(),
        "separate": moments.separate,
        "roots" if moments.factored else "scatters": to_json(scatters),
    }


def _read_moments(saved: dict[str, Any], schema: Schema) -> Moments:
    counts, anchors, offsets = (
        np.array(saved[key], np.float64) for key in ("counts", "anchors", "offsets")
    )
    scatters = tuple(
        Scatter(
            np.array(array_from_json(values), np.float64).reshape(-1, len(schema.columns)),
            "roots" in saved,
        )
        for values in saved.get("roots") or saved["scatters"]
    )
    return Moments(schema, counts, anchors, offsets, scatters, saved["separate"])


def _model(body: dict[str, Any]) -> Model:
    classes = np.array(body["classes"], dtype=body["class_type"])
    names = [label_text(label) for label in classes]
    inputs, schema = (
        Schema(each["columns"], names, array_from_json(each["precision"]))
        for each in (body["inputs"], body["rule_inputs"] or body["inputs"])
    )
    recipe = Recipe.of(body["method"], body["options"], body["preprocessing"], names)
    if body.get("choice"):
        recipe = recipe.chosen(from_json(AutoChoice, body["choice"]), names)
    method = recipe.method
    rules = [
        method.restore(
            _read_moments(each["moments"], schema), from_json(method.state_type, each["state"])
        )
        for each in body["rules"]
    ]
    moments = _read_moments(body["ensemble"], schema) if body["ensemble"] else rules[0].moments
    steps = zip(recipe.steps, body["steps"], strict=True)
    return Model(
        recipe,
        inputs,
        [from_json(step.fitted_type, saved) for step, saved in steps],
        EnsembleRule.of(rules, moments),
        classes,
        from_json(Encoding, body["encoding"]),
        body["target"],
        body["rest"],
        body["min_posterior"],
        from_json(Axes, body["axes"]),
        from_json(TailCalibration, body["ordinary"]),
        body["unresampled"] and _read_moments(body["unresampled"], schema),
    ).with_cutoff(from_json(Cutoff, body.get("cutoff")))
