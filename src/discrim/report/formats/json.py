"""Every table at full precision."""

import json
import math
from typing import Any, BinaryIO

import polars as pl

from discrim.analysis.results import Outcome
from discrim.base.messages import Message, Translator
from discrim.report.sections.method import command
from discrim.version import __version__


def write(outcome: Outcome, translator: Translator, stream: BinaryIO) -> None:
    content = as_json(outcome, translator)
    stream.write(json.dumps(content, ensure_ascii=False, indent=1, allow_nan=False).encode())


def _finite(record: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity, so it is spelt out."""
    return {
        key: str(value) if isinstance(value, float) and math.isinf(value) else value
        for key, value in record.items()
    }


def as_json(outcome: Outcome, translator: Translator) -> dict[str, Any]:
    def said(message: Message) -> dict[str, str]:
        return {"code": message.code.partition(".")[2], "text": translator.say(message)}

    return {
        "version": __version__,
        "classes": list(outcome.classes),
        "variables": list(outcome.variables),
        "notices": [said(message) for message in outcome.notices],
        "skipped": {key: said(message) for key, message in outcome.skipped.items()},
        "tables": {
            key: list(map(_finite, table.to_dicts())) for key, table in tables_of(outcome).items()
        },
    }


def tables_of(outcome: Outcome) -> dict[str, pl.DataFrame]:
    """The result's tables, and "settings": what it takes to repeat the run."""
    settings = {"version": __version__, "seed": outcome.request.seed, "command": command(outcome)}
    return outcome.tables | {"settings": pl.DataFrame([settings | vars(outcome.origin.layout)])}
