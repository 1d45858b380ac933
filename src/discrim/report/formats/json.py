"""The result as JSON, for programs: every table at full precision, with the notices."""

import json
import math
from collections.abc import Mapping
from typing import BinaryIO

import polars as pl

from discrim.analysis.results import Outcome
from discrim.base.forks import refuse_after_fork
from discrim.base.messages import Message, Translator
from discrim.report.sections.method import command
from discrim.version import __version__


def write(outcome: Outcome, translator: Translator, stream: BinaryIO) -> None:
    """Write the result as strict JSON in UTF-8, with each table as a list of records."""
    content = {
        "version": __version__,
        "classes": list(outcome.classes),
        "variables": list(outcome.variables),
        "notices": [_message_record(notice, translator) for notice in outcome.notices],
        "skipped": {
            key: _message_record(reason, translator) for key, reason in outcome.skipped.items()
        },
        "tables": {key: _table_records(table) for key, table in tables_of(outcome).items()},
    }
    stream.write(json.dumps(content, ensure_ascii=False, indent=1, allow_nan=False).encode())


def tables_of(outcome: Outcome) -> dict[str, pl.DataFrame]:
    """Return the result's tables by key, and "settings": one row with what repeats the run."""
    refuse_after_fork()
    settings = {
        "version": __version__,
        "seed": outcome.request.seed,
        "command": command(outcome),
        **vars(outcome.origin.layout),
    }
    return outcome.tables | {"settings": pl.DataFrame([settings])}


def _message_record(message: Message, translator: Translator) -> dict[str, str]:
    """Return a message's text, and its code without the name of its catalog."""
    return {"code": message.code.partition(".")[2], "text": translator.say(message)}


def _table_records(table: pl.DataFrame) -> list[dict[str, object]]:
    return [_spell_out_infinities(record) for record in table.to_dicts()]


def _spell_out_infinities(record: Mapping[str, object]) -> dict[str, object]:
    """Return the record with infinities as the strings "inf" and "-inf", since JSON has none."""
    return {
        key: str(value) if isinstance(value, float) and math.isinf(value) else value
        for key, value in record.items()
    }
