"""Which of a table's columns an analysis reads, and which become its predictors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from discrim.dataset.column_scan import ColumnScan
from discrim.messages import DiscrimError
from discrim.request import Request
from discrim.steps.encode import Encoding, levels_of
from discrim.tables.cells import Wanted
from discrim.tables.columns import describe_columns, likely_identifier
from discrim.tables.table import Table

# A column with fewer values than this share of the labelled rows is left out, unless it is named.
_LEAST_FILLED = 0.25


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

    def settled(self, scan: ColumnScan, request: Request) -> tuple[Encoding, dict[str, str]]:
        """Once all rows are read: how the predictors are encoded, and what is left out."""
        columns, levels, left_out = [], {}, {}
        least = _LEAST_FILLED * scan.labels(self.roles["target"]).total()
        for name, kind in self.candidates.items():
            if self.named and kind == "text":
                levels[name] = levels_of(scan.labels(name), name, request.label_case)
            kind = "number" if self.named else kind if kind == "identifier" else scan.kind(name)
            if kind == "number" and not self.named and scan.counts[name][0] < least:
                kind = "sparse"
            if kind == "number":
                columns.append(name)
            elif kind != "empty" or name not in scan.sources[0].table.unnamed:
                left_out[name] = kind
        if not columns:
            columns = list(self.candidates) or [self.roles["target"]]
            raise DiscrimError("no_predictors", option="predictors", columns=columns)
        scan.require_numbers([*columns, *filter(None, [self.roles.get("weights")])])
        return Encoding.of(columns, levels), left_out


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
