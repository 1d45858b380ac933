"""Which of a table's columns an analysis reads, and which become its predictors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from discrim.base.messages import DiscrimError, Message, notice
from discrim.data.column_scan import ColumnScan
from discrim.data.tables.cells import Wanted
from discrim.data.tables.columns import (
    describe_columns,
    doubtful_numbers,
    likely_identifier,
    likely_keys,
)
from discrim.data.tables.table import Table
from discrim.request.options import Request
from discrim.steps.encode import Encoding, levels_of

# A column with fewer values than this share of the labelled rows is left out, unless it is named.
_LEAST_FILLED = 0.25
# Text is still read as numbers, since later rows may prove it numeric.
_MAYBE_NUMBERS = ("number", "text", "empty")


@dataclass(frozen=True)
class PredictorChoice:
    """The choice as the request and the table's first rows make it."""

    roles: Mapping[str, str]  # "target", "weights", "groups", "split", "id" → column
    selected: str | None  # The value of the split column that marks a training row.
    candidates: Mapping[str, str]  # Column → its kind.
    named: frozenset[str]  # Those that the user asked for: each a "number" or a "category".
    missing: Mapping[str, Sequence[str]]  # Column → its codes that are no answer.
    wanted: Wanted
    notices: Sequence[Message]

    @staticmethod
    def of(
        table: Table, request: Request, labels: Mapping[str, Mapping[str, str]]
    ) -> PredictorChoice:
        """`labels` are the value labels in force."""
        roles, selected, notices = _roles(table, request)
        kinds, ratings = column_kinds(table, request, roles["target"])
        candidates = {name: kinds[name] for name in _candidates(table, request, roles)}
        forced = _forced(table, request, candidates)
        named = frozenset(forced if request.predictors is None else candidates)
        for name in named:
            usual = "category" if kinds[name] in ("text", "category") else "number"
            candidates[name] = forced.get(name, usual)
        numbers = [name for name, kind in candidates.items() if kind in _MAYBE_NUMBERS]
        texts = [name for name in candidates if name in named and name not in numbers]
        taken: set[str | None] = {*roles.values(), *named}
        identifier = roles.get("id") or likely_identifier(table, kinds, taken)
        keys = [*filter(None, [roles.get("id")]), *likely_keys(table, kinds, taken)]
        settled = request.groups or request.independent_rows or request.validation == "none"
        wanted = Wanted(
            [*numbers, *filter(None, [roles.get("weights")])],
            [roles["target"], *texts, *filter(None, map(roles.get, ("groups", "split")))],
            roles["target"],
            identifier,
            [] if settled else keys,
            labels,
        )
        missing = {
            name: codes
            for name, codes in table.codebook.refusals.items()
            if name in (*numbers, *texts) and forced.get(name) != "category"
        }
        if ratings := [name for name in ratings if name in numbers and name not in forced]:
            notices.append(notice("ratings", columns=ratings))
        plain = [name for name in numbers if name not in forced and name not in ratings]
        for kind, columns in doubtful_numbers(table, plain).items():
            if columns:
                notices.append(notice(f"maybe_{kind}", columns=columns))
        return PredictorChoice(roles, selected, candidates, named, missing, wanted, notices)

    @property
    def needed(self) -> list[str]:
        """The columns that a table of test rows must have too."""
        predictors = [
            name for name, kind in self.candidates.items() if name in self.named or kind == "number"
        ]
        return [*predictors, *(name for role, name in self.roles.items() if role != "id")]

    def settled(self, scan: ColumnScan, request: Request) -> tuple[Encoding, dict[str, str]]:
        """Once all rows are read: how the predictors are encoded, and what is left out."""
        columns, levels, left_out = [], dict[str, list[str]](), {}
        target, labels, marks = self.roles["target"], self.wanted.value_labels, request.layout.marks
        classified = scan.labels(target).total()
        for name, kind in self.candidates.items():
            if name in self.named and kind == "category":
                gaps = [*marks, *(labels[name][code] for code in self.missing.get(name, ()))]
                weights = self.roles.get("weights")
                totals = None if weights is None else scan.label_weights(name, target, weights)
                found = levels_of(scan.labels(name), name, request.label_case, gaps, totals)
                kind = ("empty", "constant", "number")[min(len(found), 2)]
                levels |= {name: found} if kind == "number" else {}
            elif name not in self.named and kind in _MAYBE_NUMBERS:
                kind = scanned_kind(scan, name, classified)
            if kind == "number":
                columns.append(name)
            elif kind != "empty" or name not in scan.sources[0].table.unnamed:
                left_out[name] = kind
        if not columns:
            columns = list(self.candidates) or [target]
            raise DiscrimError("no_predictors", option="predictors", columns=columns)
        missing = {name: self.missing[name] for name in columns if name in self.missing}
        kept = {name: labels[name] for name in [target, *levels, *missing] if name in labels}
        return Encoding.of(columns, levels, marks=marks, missing=missing, labels=kept), left_out


def scanned_kind(scan: ColumnScan, name: str, classified: int) -> str:
    """By all of a column's rows, of which `classified` have a class."""
    kind, few = scan.kind(name), scan.counts[name][0] < _LEAST_FILLED * classified
    return "sparse" if kind == "number" and few else kind


def column_kinds(
    table: Table, request: Request, target: str | None
) -> tuple[dict[str, str], list[str]]:
    """Each column's kind; and the rating items, which share their value labels and are numbers."""
    kinds = describe_columns(table)
    scales = {name: scale for name, scale in table.codebook.scales.items() if name != target}
    shared = Counter(scales.values())
    coded = [name for name in scales if kinds[name] == "category"]
    ratings = [name for name in coded if shared[scales[name]] > 1]
    numbers = coded if request.convention == "spss" else ratings
    return kinds | dict.fromkeys(numbers, "number"), ratings


def _roles(table: Table, request: Request) -> tuple[dict[str, str], str | None, list[Message]]:
    asked = {
        role: getattr(request, role) for role in ("target", "weights", "groups", "split", "id")
    }
    selected = None
    if request.split and "=" in request.split and table.match(request.split) is None:
        asked["split"], selected = (part.strip() for part in request.split.split("=", 1))
    roles = {role: table.find(name, role) for role, name in asked.items() if name is not None}
    if (weight := table.codebook.weight) is None or "weights" in roles:
        return roles, selected, []
    lists = ("predictors", "exclude", "numeric", "categorical")
    listed = {
        name
        for each in lists
        for name in table.find_all(getattr(request, each) or (), each, [weight])
    }
    if weight in listed or weight in roles.values():
        return roles, selected, []
    return roles | {"weights": weight}, selected, [notice("saved_weight", column=weight)]


def _candidates(table: Table, request: Request, roles: Mapping[str, str]) -> list[str]:
    taken = set(roles.values())
    if len(taken - {roles.get("id")}) < len(roles.keys() - {"id"}):
        raise DiscrimError(
            "column_twice", option="target", column=Counter(roles.values()).most_common(1)[0][0]
        )
    excluded = taken | set(table.find_all(request.exclude or (), "exclude"))
    if request.predictors is None:
        return [name for name in table.columns if name not in excluded | {table.codebook.weight}]
    predictors = table.find_all(request.predictors, "predictors", taken)
    if twice := taken.intersection(predictors):
        raise DiscrimError("column_twice", option="predictors", column=min(twice))
    return [name for name in predictors if name not in excluded]


def _forced(table: Table, request: Request, candidates: Mapping[str, str]) -> dict[str, str]:
    """The kinds that the user gave."""
    forced, others = {}, set(table.columns).difference(candidates)
    for option, kind in (("categorical", "category"), ("numeric", "number")):
        for name in table.find_all(getattr(request, option) or (), option, others):
            if name in others:
                raise DiscrimError("not_among_predictors", option=option, column=name)
            if name in forced:
                raise DiscrimError("column_twice", option=option, column=name)
            forced[name] = kind
    return forced
