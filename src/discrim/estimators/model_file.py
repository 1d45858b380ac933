"""The model file: versioned JSON that holds moments and options, from which the rule is rebuilt."""

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from discrim.core.learner import Learner
from discrim.core.moments import Moments
from discrim.core.rows import Schema
from discrim.core.rule import EnsembleRule, Rule
from discrim.core.scatter import Scatter, qr_root
from discrim.core.settings import by_rows, label_text, make_learner
from discrim.estimators.model import Feature, Model
from discrim.files import PathLike, atomic_write, unreadable
from discrim.messages import DiscrimError, Message, notice
from discrim.version import __version__

FORMAT = "discrim-model"
VERSION = 1
# A larger array is stored as base64, which is half the size and ten times as quick to read.
_MOST_SPELT_OUT = 100_000


def write_model(model: Model, path: PathLike) -> list[Message]:
    """Save the model, and return what the user should know about the file."""
    if not model.rule.moments.width:
        raise DiscrimError("nothing_to_save")
    if not isinstance(model.options.get("density") or "", str):
        raise DiscrimError("cannot_save_densities")
    ensemble = isinstance(model.rule, EnsembleRule)
    rules = model.rule.members if isinstance(model.rule, EnsembleRule) else [model.rule]
    body = {
        "method": model.method,
        "options": _plain(model.options),
        "target": model.target,
        "min_posterior": model.min_posterior,
        "rest": model.rest,
        "classes": [_label(label) for label in model.classes],
        "class_type": model.classes.dtype.str,
        "features": None if model.features is None else [vars(each) for each in model.features],
        "levels": _plain(model.levels),
        "columns": list(model.rule.moments.schema.columns),
        "precision": _plain(model.rule.moments.schema.precision),
        "rules": [
            {"moments": _moments(rule.moments), "state": _plain(rule.state)} for rule in rules
        ],
        "ensemble": _moments(model.rule.moments) if ensemble else None,
    }
    head = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "sha256": _digest(body),
    }
    with atomic_write(path) as stream:
        stream.write(json.dumps(head | body, ensure_ascii=False).encode())
    held = sum(len(rule.state.get("rows", ())) for rule in rules)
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
    if version != VERSION or digest != _digest(body):
        raise DiscrimError("damaged_model", path=name)
    try:
        return _model(body)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise DiscrimError("damaged_model", path=name) from error


def _digest(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> Any:
    value = by_rows(value)
    if hasattr(value, "items"):
        return {label_text(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if not hasattr(value, "__array__"):
        return value
    array = np.asarray(value)
    if array.size <= _MOST_SPELT_OUT or array.dtype.kind != "f":
        return array.tolist()
    return {
        "shape": array.shape,
        "float64": base64.b64encode(array.astype("<f8").tobytes()).decode(),
    }


def _unpacked(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return np.frombuffer(base64.b64decode(value["float64"]), "<f8").reshape(value["shape"])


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
        "roots" if moments.factored else "scatters": _plain(scatters),
    }


def _read_moments(saved: dict[str, Any], schema: Schema) -> Moments:
    counts, anchors, offsets = (
        np.array(saved[key], np.float64) for key in ("counts", "anchors", "offsets")
    )
    scatters = tuple(
        Scatter(
            np.array(_unpacked(values), np.float64).reshape(-1, len(schema.columns)),
            "roots" in saved,
        )
        for values in saved.get("roots") or saved["scatters"]
    )
    return Moments(schema, counts, anchors, offsets, scatters, saved["separate"])


def _rule(saved: dict[str, Any], schema: Schema, learner: Learner) -> Rule:
    state = {name: _unpacked(value) for name, value in saved["state"].items()}
    return learner.restore(_read_moments(saved["moments"], schema), state)


def _model(body: dict[str, Any]) -> Model:
    classes = np.array(body["classes"], dtype=body["class_type"])
    schema = Schema(
        body["columns"], [label_text(label) for label in classes], np.array(body["precision"])
    )
    learner = make_learner(body["method"], body["options"], schema.classes)
    rules = [_rule(saved, schema, learner) for saved in body["rules"]]
    rule = (
        EnsembleRule.of(rules, _read_moments(body["ensemble"], schema))
        if body["ensemble"]
        else rules[0]
    )
    features = body["features"] and [Feature(**feature) for feature in body["features"]]
    return Model(
        body["method"],
        body["options"],
        classes,
        rule,
        features,
        body["levels"],
        body["target"],
        body["min_posterior"],
        body["rest"],
    )
