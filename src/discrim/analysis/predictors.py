"""Which of a table's columns an analysis reads, and which become its predictors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from discrim.analysis.classes import NO_CLASS, ordered, settle_case
from discrim.analysis.request import Request
from discrim.analysis.survey import Survey
from discrim.estimators.model import Feature
from discrim.messages import DiscrimError
from discrim.tables.cells import Wanted
from discrim.tables.columns import describe_columns, likely_identifier
from discrim.tables.table import Table, loose

MOST_LEVELS = 200


@dataclass(frozen=True)
class Choice:
    """The choice as the request and the table's first rows make it."""

    roles: Mapping[str, str]  # "target", "weights", "groups", "split", "id" → column
    candidates: Mapping[str, str]  # Column → its kind.
    named: bool  # Whether the user listed the predictors.
    wanted: Wanted

    @staticmethod
    def of(table: Table, request: Request) -> Choice:
        asked = {
            role: getattr(request, role) for role in ("target", "weights", "groups", "split", "id")
        }
        roles = {role: table.find(name, role) for role, name in asked.items() if name is not None}
        kinds, named = describe_columns(table), request.predictors is not None
        candidates = {name: kinds[name] for name in _candidates(table, request, roles)}
        # Text that was not asked for is still read as numbers: later rows may prove it numeric.
        unread = "text" if named else "identifier"
        numbers = [name for name, kind in candidates.items() if kind != unread]
        texts = [name for name, kind in candidates.items() if named and kind == "text"]
        identifier = roles.get("id") or likely_identifier(
            table, kinds, {*roles.values(), *(candidates if named else ())}
        )
        labels = [roles["target"], *texts, *filter(None, map(roles.get, ("groups", "split")))]
        wanted = Wanted(
            [*numbers, *filter(None, [roles.get("weights")])], labels, roles["target"], identifier
        )
        return Choice(roles, candidates, named, wanted)

    @property
    def needed(self) -> list[str]:
        """The columns that a table of test rows must have too."""
        predictors = [
            name for name, kind in self.candidates.items() if self.named or kind == "number"
        ]
        return [*predictors, *(name for role, name in self.roles.items() if role != "id")]

    def settled(
        self, survey: Survey, request: Request
    ) -> tuple[list[Feature], dict[str, dict[str, str]], dict[str, str]]:
        """Once all rows are read: the features, the text columns' levels, and what is left out."""
        features, levels, left_out = [], {}, {}
        for name, kind in self.candidates.items():
            if self.named and kind == "text":
                levels[name] = _levels(survey.labels(name), name, request)
                features += [
                    Feature(name, level) for level in dict.fromkeys(levels[name].values())
                ][1:]
                continue
            kind = "number" if self.named else kind if kind == "identifier" else survey.kind(name)
            if kind == "number":
                features.append(Feature(name))
            elif kind != "empty" or name not in survey.sources[0].table.unnamed:
                left_out[name] = kind
        if not features:
            columns = list(self.candidates) or [self.roles["target"]]
            raise DiscrimError("no_predictors", option="predictors", columns=columns)
        survey.require_numbers(
            [*(each.column for each in features), *filter(None, [self.roles.get("weights")])]
        )
        return features, levels, left_out


def _candidates(table: Table, request: Request, roles: Mapping[str, str]) -> list[str]:
    taken = set(roles.values())
    if len(taken - {roles.get("id")}) < len(roles.keys() - {"id"}):
        raise DiscrimError(
            "column_twice", option="target", column=Counter(roles.values()).most_common(1)[0][0]
        )
    excluded = taken | set(table.find_all(request.exclude or (), "exclude"))
    if request.predictors is None:
        return [name for name in table.columns if name not in excluded]
    predictors = table.find_all(request.predictors, "predictors")
    if twice := taken.intersection(predictors):
        raise DiscrimError("column_twice", option="predictors", column=min(twice))
    return [name for name in predictors if name not in excluded]


def _levels(counts: Counter[str], column: str, request: Request) -> dict[str, str]:
    """Label → level, with the levels in order. The first is the reference and gets no indicator."""
    counts = Counter(
        {label: count for label, count in counts.items() if loose(label) not in NO_CLASS}
    )
    # Text that is different in most rows is a name, a date, or a number with its unit.
    most = min(MOST_LEVELS, max(counts.total() // 2, 5))
    if not 2 <= len(counts) <= most:
        raise DiscrimError(
            "bad_level_count",
            option="predictors",
            column=column,
            count=len(counts),
            most=most,
            value=min(counts, default=""),
        )
    spellings = settle_case(counts, request.label_case, column)
    return {level: level for level in ordered(list(set(spellings.values())))} | spellings
