"""The model file: versioned JSON of options, moments and states, from which a model is rebuilt.

This module knows only the current format. An older file goes through `migrations` first.
"""

import hashlib
import json
from dataclasses import replace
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
from discrim.methods.method import AnyMethod
from discrim.model.confidence import Calibration
from discrim.model.cutoff import Cutoff
from discrim.model.json_values import array_from_json, from_json, to_json
from discrim.model.migrations import MIGRATIONS, Body, retired_reference, retired_rule
from discrim.model.model import Model
from discrim.model.recipe import AutoChoice, Recipe
from discrim.model.training_record import TrainingRecord
from discrim.rules.ensemble import EnsembleRule
from discrim.rules.rule import Rule
from discrim.rules.typicality.empirical_law import HeldOutLaw
from discrim.rules.typicality.normal_law import RetiredTail
from discrim.rules.typicality.reference import Reference
from discrim.steps.encode import Encoding
from discrim.version import __version__

FORMAT = "discrim-model"
VERSION = 5


def write_model(model: Model, path: PathLike) -> list[Message]:
    """Save the model, whole or not at all, and return what the user should know about the file."""
    if not model.rule.moments.width:
        raise DiscrimError("nothing_to_save")
    body = _model_to_json(model)
    head = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "sha256": _digest(body),
    }
    with atomic_write(path) as stream:
        stream.write(json.dumps(head | body, ensure_ascii=False).encode())
    held_rows = sum(member.state.held_rows for member in model.rule.members)
    return [notice("model_holds_rows", rows=held_rows)] if held_rows else []


def read_model(path: PathLike, name: str | None = None) -> Model:
    """Return the model in a file of any released version. Errors call the file `name`."""
    name = name or str(path)
    try:
        body = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise unreadable(name, error) from error
    except (ValueError, RecursionError) as error:
        raise DiscrimError("damaged_model", path=name) from error
    if not isinstance(body, dict) or body.pop("format", None) != FORMAT:
        raise DiscrimError("not_a_model", path=name)
    version = body.pop("version", None)
    digest = body.pop("sha256", None)
    body.pop("written_by", None)
    if isinstance(version, int) and version > VERSION:
        raise DiscrimError("newer_model", path=name, version=version, known=VERSION)
    if version not in (VERSION, *MIGRATIONS) or digest != _digest(body):
        raise DiscrimError("damaged_model", path=name)
    try:
        for older in range(version, VERSION):
            body = MIGRATIONS[older](body)
        return _model_from_json(body)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise DiscrimError("damaged_model", path=name) from error


def _digest(body: Body) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _model_to_json(model: Model) -> Body:
    recipe = model.recipe.requested
    rule = model.rule
    try:
        options = to_json(recipe.options)
    except TypeError as error:  # Only the user's own densities are not data.
        raise DiscrimError("cannot_save_densities") from error
    steps_rename = rule.moments.schema.columns != model.schema.columns
    return {
        "method": recipe.method.name,
        "options": options,
        "preprocessing": to_json(recipe.preprocessing),
        "choice": to_json(model.recipe.choice),
        "target": model.target,
        "identifier": model.identifier,
        "headers": dict(model.headers),
        "min_posterior": model.min_posterior,
        "cutoff": to_json(model.cutoff),
        "calibration": to_json(model.calibration),
        "rest": model.rest,
        "order": to_json(model.order),
        "classes": [_label_to_json(label) for label in model.classes],
        "class_type": model.classes.dtype.str,
        "encoding": to_json(model.encoding),
        "inputs": _schema_to_json(model.schema),
        "steps": to_json(model.steps),
        "rule_inputs": _schema_to_json(rule.moments.schema) if steps_rename else None,
        "rules": [_rule_to_json(member) for member in rule.members],
        "ensemble": _moments_to_json(rule.moments) if len(rule.members) > 1 else None,
        "axes": to_json(model.axes),
        "typicality": _reference_to_json(model.reference),
        "reject": model.reject,
        "training": to_json(model.training),
        "unresampled": _moments_to_json(model.unresampled) if model.unresampled else None,
    }


def _model_from_json(body: Body) -> Model:
    classes = np.array(body["classes"], dtype=body["class_type"])
    names = [label_text(label) for label in classes]
    rule_schema = _schema_from_json(body["rule_inputs"] or body["inputs"], names)
    calibration = from_json(Calibration, body["calibration"])
    calibrate = calibration is not None and calibration.applied
    recipe = Recipe.of(body["method"], body["options"], body["preprocessing"], names, calibrate)
    if body["choice"]:
        recipe = recipe.chosen(from_json(AutoChoice, body["choice"]), names)
    members = [_rule_from_json(saved, recipe.method, rule_schema) for saved in body["rules"]]
    moments = members[0].moments
    if body["ensemble"]:
        moments = _moments_from_json(body["ensemble"], rule_schema)
    unresampled = None
    if body["unresampled"]:
        unresampled = _moments_from_json(body["unresampled"], rule_schema)
    steps = zip(recipe.steps, body["steps"], strict=True)
    model = Model(
        recipe=recipe,
        schema=_schema_from_json(body["inputs"], names),
        steps=[from_json(step.fitted_type, saved) for step, saved in steps],
        rule=EnsembleRule.of(members, moments),
        calibration=calibration,
        classes=classes,
        encoding=from_json(Encoding, body["encoding"]),
        target=body["target"],
        identifier=body["identifier"],
        headers=body["headers"],
        rest=body["rest"],
        order=body["order"],
        min_posterior=body["min_posterior"],
        axes=from_json(Axes, body["axes"]),
        reject=body["reject"],
        training=from_json(TrainingRecord, body["training"]),
        unresampled=unresampled,
    )
    if body["typicality"] is None:
        model = replace(model, reference=retired_reference(model, body["ordinary"]))
    else:
        model = replace(model, reference=_reference_from_json(body["typicality"], names))
    return model.with_cutoff(from_json(Cutoff, body["cutoff"]))


def _reference_to_json(reference: Reference) -> Body:
    moments = reference.moments
    return {
        "stage": reference.stage,
        "columns": to_json(reference.columns),
        "inputs": _schema_to_json(moments.schema) if moments else None,
        "moments": _moments_to_json(moments) if moments else None,
        "overall": reference.overall,
        "held_out": to_json(reference.held_out),
        "retired_tail": to_json(reference.retired_tail),
    }


def _reference_from_json(saved: Body, classes: list[str]) -> Reference:
    moments = None
    if saved["moments"]:
        moments = _moments_from_json(saved["moments"], _schema_from_json(saved["inputs"], classes))
    return Reference(
        stage=saved["stage"],
        columns=from_json(np.ndarray, saved["columns"]),
        moments=moments,
        overall=saved["overall"],
        source=from_json(HeldOutLaw, saved["held_out"]),
        retired_tail=from_json(RetiredTail, saved["retired_tail"]),
    )


def _rule_to_json(rule: Rule) -> Body:
    return {"moments": _moments_to_json(rule.moments), "state": to_json(rule.state)}


def _rule_from_json(saved: Body, method: AnyMethod, schema: Schema) -> Rule:
    moments = _moments_from_json(saved["moments"], schema)
    retired = retired_rule(method, moments, saved["state"])
    return retired or method.restore(moments, from_json(method.state_type, saved["state"]))


def _schema_to_json(schema: Schema) -> Body:
    return {"columns": list(schema.columns), "precision": to_json(schema.precision)}


def _schema_from_json(saved: Body, classes: list[str]) -> Schema:
    return Schema(saved["columns"], classes, array_from_json(saved["precision"]))


def _label_to_json(label: Any) -> Any:
    if isinstance(label, np.datetime64):
        return str(label)
    if isinstance(label, np.generic):
        label = label.item()
    if not isinstance(label, str | int | float):
        raise DiscrimError("cannot_save_label", label=repr(label))
    return label


def _moments_to_json(moments: Moments) -> Body:
    # An anchor is a training row, and a root may be the centred training rows themselves. The
    # means and the root's QR factor take their places, and give no row away.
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


def _moments_from_json(saved: Body, schema: Schema) -> Moments:
    factored = "roots" in saved
    scatters = []
    for values in saved["roots" if factored else "scatters"]:
        matrix = np.array(array_from_json(values), np.float64).reshape(-1, len(schema.columns))
        scatters.append(Scatter(matrix, factored))
    return Moments(
        schema=schema,
        counts=np.array(saved["counts"], np.float64),
        anchors=np.array(saved["anchors"], np.float64),
        offsets=np.array(saved["offsets"], np.float64),
        scatters=tuple(scatters),
        separate=saved["separate"],
    )
