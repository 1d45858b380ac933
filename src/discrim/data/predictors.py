"""Which of a table's columns an analysis reads, and which of them become its predictors.

The choice is made in two stages. `PredictorChoice.of` goes by the request and the table's first
rows, and says what to scan. `PredictorChoice.settle` goes by the scan of all the rows.

Each column has a *kind*. The first rows give "number", "text", "empty", "category", "identifier",
or "saved" for a column that SPSS added. All the rows may show it to be "sparse" or "constant"
instead. Only a "number" is a predictor by default; a column that the user names is one whatever it
seems, and is taken as either a "number" or a "category". An "identifier" that is only a
doubt is scanned too, so that both readings of it can be tried.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.labels import as_list_item
from discrim.data import column_doubts
from discrim.data.classes import Classes
from discrim.data.column_doubts import CellSample
from discrim.data.column_scan import ColumnScan
from discrim.data.doubts import Doubt, Evidence
from discrim.data.tables.cells import Wanted
from discrim.data.tables.columns import (
    examine_columns,
    likely_identifier,
    possible_codes,
)
from discrim.data.tables.identifiers import is_named_as_key
from discrim.data.tables.keys import Key, likely_keys
from discrim.data.tables.table import Table
from discrim.request.options import Request
from discrim.steps.encode import Encoding, levels_of

# A column with fewer values than this share of the labelled rows is left out, unless it is named
# (docs/steps.md). The value is a judgement: such a column would cost most rows, or be mostly
# estimated.
_LEAST_FILLED_SHARE = 0.25

# The kinds that are parsed as numbers. A column whose first rows are text or empty is among them,
# since later rows may prove it numeric.
_MAYBE_NUMBERS = ("number", "text", "empty")


@dataclass(frozen=True)
class Roles:
    """The columns that have a part other than that of predictor, by their names in the table."""

    target: str
    weights: str | None
    groups: str | None
    split: str | None
    identifier: str | None  # Only if the user named one.
    training_value: str | None  # The VALUE of `--split COLUMN=VALUE`, which marks a training row.

    @property
    def columns(self) -> list[str]:
        """The columns that have a role. One that was given two roles comes twice."""
        columns = (self.target, self.weights, self.groups, self.split, self.identifier)
        return [column for column in columns if column is not None]


@dataclass(frozen=True)
class Predictors:
    """The choice of columns, once all the rows have been scanned."""

    encoding: Encoding
    left_out: Mapping[str, str]  # Candidate that is no predictor → its kind.
    reasons: Mapping[str, str]  # Candidate → why it is a predictor, or is an identifier.
    doubts: Sequence[Doubt]  # About the columns that are left out.


@dataclass(frozen=True)
class PredictorChoice:
    """The choice of columns, as far as the request and the table's first rows can make it."""

    roles: Roles
    candidates: Mapping[str, str]  # Column that may become a predictor → its kind.
    named: frozenset[str]  # The candidates that the user asked for, or gave a kind.
    as_written: frozenset[str]  # Those that the user declared numeric, whose cells are not doubted.
    evidence: Mapping[str, Evidence]  # For the unnamed candidates that may be identifiers.
    missing_codes: Mapping[str, Sequence[str]]  # Column → its value codes that mean "no answer".
    wanted: Wanted  # What the scan is to parse.
    notices: Sequence[Message]

    @staticmethod
    def of(
        table: Table, request: Request, target: str, value_labels: Mapping[str, Mapping[str, str]]
    ) -> PredictorChoice:
        """Return the choice for a table.

        `target` is the class column as the user spelt it, and `value_labels` maps column → code →
        label.
        """
        roles, notices = _find_roles(table, request, target)
        kinds, ratings, evidence = column_kinds(table, request, roles.target)
        candidates = {name: kinds[name] for name in _candidate_columns(table, request, roles)}
        declared = _declared_kinds(table, request, candidates)
        named = frozenset(declared if request.predictors is None else candidates)
        for name in named:
            default_kind = "category" if kinds[name] in ("text", "category") else "number"
            candidates[name] = declared.get(name, default_kind)

        evidence = {
            name: found
            for name, found in evidence.items()
            if name in candidates and name not in named
        }
        numeric = [name for name, kind in candidates.items() if kind in _MAYBE_NUMBERS]
        doubted = [name for name, found in evidence.items() if found.is_doubt]
        categorical = [
            name for name, kind in candidates.items() if kind == "category" and name in named
        ]
        taken: set[str | None] = {*roles.columns, *named}
        wanted = Wanted(
            numbers=[*numeric, *doubted, *_given(roles.weights)],
            labels=[roles.target, *categorical, *_given(roles.groups, roles.split)],
            target=roles.target,
            identifier=roles.identifier or likely_identifier(table, kinds, taken),
            keys=_keys(table, request, roles, candidates, named),
            value_labels=value_labels,
            unsigned=_numeric_columns(table, request.unsigned or (), "unsigned", numeric),
        )
        # In a column that the user declared categorical, "no answer" is a category like the others.
        parsed = {*numeric, *categorical}
        missing_codes = {
            name: codes
            for name, codes in table.codebook.refusals.items()
            if name in parsed and declared.get(name) != "category"
        }
        missing_codes = with_column_codes(missing_codes, table, request, numeric)
        undeclared = [name for name in numeric if name not in declared]
        return PredictorChoice(
            roles=roles,
            candidates=candidates,
            named=named,
            as_written=frozenset(name for name, kind in declared.items() if kind == "number"),
            evidence=evidence,
            missing_codes=missing_codes,
            wanted=wanted,
            notices=[*notices, *_doubtful_number_notices(table, undeclared, ratings)],
        )

    @property
    def needed(self) -> list[str]:
        """The columns that a table of test rows must have too. It need not have the identifier."""
        roles = self.roles
        predictors = [
            name for name, kind in self.candidates.items() if name in self.named or kind == "number"
        ]
        return [*predictors, *_given(roles.target, roles.weights, roles.groups, roles.split)]

    def settle(self, sample: CellSample, request: Request, classes: Classes) -> Predictors:
        """Return the predictors, and what becomes of the other candidates."""
        kinds, levels, evidence = self._scanned_kinds(sample, request)
        reasons = {name: "named" if name in self.named else "number" for name in kinds}
        for name, kind in kinds.items():
            if kind == "identifier":
                found = evidence.get(name)
                reasons[name] = _reason_for_identifier(found) if found else "declared"

        doubted = [name for name in kinds if name in evidence and evidence[name].is_doubt]
        texts = [name for name, kind in kinds.items() if kind == "text"]
        doubts = column_doubts.identifier_doubts(doubted, request)
        doubts += column_doubts.word_doubts(sample, texts)

        predictors = [name for name, kind in kinds.items() if kind == "number" or name in levels]
        # If nothing else is left, the doubted columns are read in, and the user will be asked.
        predictors = predictors or doubted
        if not predictors:
            columns = list(self.candidates) or [self.roles.target]
            raise DiscrimError("no_predictors", option="predictors", columns=columns)
        marks = [*request.layout.missing_marks, *classes.gap_words]
        chosen = set(predictors)
        left_out = {name: kind for name, kind in kinds.items() if name not in chosen}
        return Predictors(self._encoding(predictors, levels, marks), left_out, reasons, doubts)

    def _scanned_kinds(
        self, sample: CellSample, request: Request
    ) -> tuple[dict[str, str], dict[str, list[str]], dict[str, Evidence]]:
        """Return the candidates' kinds by all the rows, their categories, and any identifiers."""
        scan = sample.scan
        n_labelled = scan.labels(self.roles.target).total()
        unnamed = scan.sources[0].table.unnamed
        kinds = {}
        levels = {}
        for name, kind in self.candidates.items():
            if name in self.named and kind == "category":
                categories = self._categories(scan, request, name)
                if len(categories) > 1:
                    levels[name] = categories
                else:
                    kind = "constant" if categories else "empty"
            elif name not in self.named and name in scan.column_counts:
                kind = scanned_kind(scan, name, n_labelled)
            is_padding = kind == "empty" and name in unnamed  # No header and no cells.
            if not is_padding:
                kinds[name] = kind

        free = [name for name, kind in kinds.items() if kind == "number" and name not in self.named]
        evidence = column_doubts.reconsider_identifiers(sample, free, self.evidence)
        return kinds | dict.fromkeys(evidence, "identifier"), levels, evidence

    def cell_doubts(self, sample: CellSample, encoding: Encoding) -> list[Doubt]:
        """Return the doubts about the cells of the numeric predictors."""
        columns = [
            name
            for name in encoding.columns
            if name not in encoding.levels and name not in self.as_written
        ]
        return [
            *column_doubts.code_doubts(sample, encoding, columns),
            *column_doubts.parentheses_doubts(sample, columns),
        ]

    def _categories(self, scan: ColumnScan, request: Request, column: str) -> list[str]:
        """Return the categories of a column, with the reference category first."""
        value_labels = self.wanted.value_labels
        no_answers = [value_labels[column][code] for code in self.missing_codes.get(column, ())]
        missing_marks = [*request.layout.missing_marks, *no_answers]
        weights = None
        if self.roles.weights is not None:
            weights = scan.label_weights(column, self.roles.target, self.roles.weights)
        return levels_of(scan.labels(column), column, request.label_case, missing_marks, weights)

    def _encoding(
        self, predictors: Sequence[str], levels: Mapping[str, Sequence[str]], marks: Sequence[str]
    ) -> Encoding:
        """Return the encoding, with what a saved model needs to read another table the same way."""
        missing_codes = {
            name: self.missing_codes[name] for name in predictors if name in self.missing_codes
        }
        all_labels = self.wanted.value_labels
        coded_columns = [self.roles.target, *levels, *missing_codes]
        value_labels = {name: all_labels[name] for name in coded_columns if name in all_labels}
        return Encoding.of(
            predictors,
            levels,
            marks=marks,
            missing=missing_codes,
            labels=value_labels,
            unsigned=self.wanted.unsigned,
        )


def column_kinds(
    table: Table, request: Request, target: str | None
) -> tuple[dict[str, str], list[str], dict[str, Evidence]]:
    """Return each column's kind by the first rows, the ratings, and the evidence of identifiers.

    A numeric column with value labels is normally a category. Several that share one set of labels
    are the items of a rating scale, and are numbers. Under SPSS's convention they all are.
    """
    kinds, evidence = examine_columns(table, target)
    scales = {name: scale for name, scale in table.codebook.scales.items() if name != target}
    n_columns_on = Counter(scales.values())
    coded = [name for name in scales if kinds[name] == "category"]
    ratings = [name for name in coded if n_columns_on[scales[name]] > 1]
    numeric = coded if request.convention == "spss" else ratings
    return kinds | dict.fromkeys(numeric, "number"), ratings, evidence


def scanned_kind(scan: ColumnScan, column: str, n_labelled: int) -> str:
    """Return "number", "sparse", "text" or "empty", by all the rows of a column parsed as numbers.

    `n_labelled` is the number of rows whose cell in the class column is filled.
    """
    kind = scan.kind(column)
    if kind == "number" and scan.column_counts[column].numbers < _LEAST_FILLED_SHARE * n_labelled:
        return "sparse"
    return kind


def with_column_codes(
    codes: Mapping[str, Sequence[str]], table: Table, request: Request, numeric: Sequence[str]
) -> dict[str, Sequence[str]]:
    """Return each column's `codes` for a gap, with those that the user gave as COLUMN=NUMBER."""
    joint = dict(codes)
    for typed_name, code in request.layout.column_codes:
        same = [name for name in numeric if as_list_item(name) == typed_name]
        name = same[0] if len(same) == 1 else typed_name
        for column in _numeric_columns(table, [name], "missing_values", numeric):
            joint[column] = [*joint.get(column, ()), code]
    return joint


def _numeric_columns(
    table: Table, names: Sequence[str], option: str, numeric: Sequence[str]
) -> list[str]:
    """Return those of the `numeric` predictors that an option names. Refuse any other column."""
    by_name_in_table = {table.match(name): name for name in numeric} if names else {}
    columns = table.find_all(names, option)
    for column in columns:
        if column not in by_name_in_table:
            raise DiscrimError("not_a_numeric_predictor", option=option, column=column)
    return [by_name_in_table[column] for column in columns]


def _reason_for_identifier(evidence: Evidence) -> str:
    if evidence.conclusive:
        return "row_numbers"
    return "two_signs" if evidence.settles else "one_sign"


def _given(*columns: str | None) -> list[str]:
    """Return those of the arguments that are not None."""
    return [column for column in columns if column is not None]


def _find_roles(table: Table, request: Request, target: str) -> tuple[Roles, list[Message]]:
    """Return the columns that have a role, and a notice if the file itself supplies the weights."""
    split = request.split
    training_value = None
    if split and "=" in split and table.match(split) is None:
        split, training_value = (part.strip() for part in split.split("=", 1))

    def find(name: str | None, option: str) -> str | None:
        return None if name is None else table.find(name, option)

    roles = Roles(
        target=table.find(target, "target"),
        weights=find(request.weights, "weights"),
        groups=find(request.groups, "groups"),
        split=find(split, "split"),
        identifier=find(request.id, "id"),
        training_value=training_value,
    )
    # An SPSS file may say which column weights it. That holds unless the user says otherwise.
    saved_weight = table.codebook.weight
    if saved_weight is None or roles.weights is not None:
        return roles, []
    if _is_listed(table, request, saved_weight) or saved_weight in roles.columns:
        return roles, []
    return replace(roles, weights=saved_weight), [notice("saved_weight", column=saved_weight)]


def _is_listed(table: Table, request: Request, column: str) -> bool:
    """Return whether any option that lists columns names this one, other than within a range."""
    lists = {
        "predictors": request.predictors,
        "exclude": request.exclude,
        "numeric": request.numeric,
        "categorical": request.categorical,
    }
    listed = []
    for option, names in lists.items():
        listed += table.find_all(names or (), option, [column])
    return column in listed


def _candidate_columns(table: Table, request: Request, roles: Roles) -> list[str]:
    """Return the columns that may become predictors. Refuse a column that has two roles."""
    commonest, n_roles = Counter(roles.columns).most_common(1)[0]
    if n_roles > 1:
        others = {"weights": roles.weights, "groups": roles.groups, "split": roles.split}
        option = next((name for name, column in others.items() if column == commonest), "id")
        raise DiscrimError("column_twice", option=option, column=commonest)
    taken = set(roles.columns)
    excluded = taken | set(table.find_all(request.exclude or (), "exclude"))
    if request.predictors is None:
        saved_weight = table.codebook.weight
        return [name for name in table.columns if name not in excluded and name != saved_weight]
    predictors = table.find_all(request.predictors, "predictors", taken)
    with_role = taken.intersection(predictors)
    if with_role:
        raise DiscrimError("column_twice", option="predictors", column=min(with_role))
    return [name for name in predictors if name not in excluded]


def _declared_kinds(table: Table, request: Request, candidates: Collection[str]) -> dict[str, str]:
    """Return the kinds that the user gave with the options `categorical` and `numeric`."""
    not_candidates = set(table.columns).difference(candidates)
    declarations = (
        ("categorical", request.categorical, "category"),
        ("numeric", request.numeric, "number"),
    )
    kinds: dict[str, str] = {}
    for option, names, kind in declarations:
        for name in table.find_all(names or (), option, not_candidates):
            if name in not_candidates:
                raise DiscrimError("not_among_predictors", option=option, column=name)
            if name in kinds:
                raise DiscrimError("column_twice", option=option, column=name)
            kinds[name] = kind
    return kinds


def _keys(
    table: Table,
    request: Request,
    roles: Roles,
    candidates: Mapping[str, str],
    named: Collection[str],
) -> list[Key]:
    """Return the keys that `grouping` is to test, in the columns that have no other use.

    There are none if the user has said how the rows belong together, or if no row is held out.
    """
    if request.groups or request.independent_rows or request.validation == "none":
        return []
    taken = {roles.target, roles.weights, roles.split, *named}
    free = [
        name for name in table.columns if name not in taken and candidates.get(name) != "number"
    ]
    identifiers = {
        name for name in free if name == roles.identifier or is_named_as_key(table, name)
    }
    return likely_keys(table, free, identifiers)


def _doubtful_number_notices(
    table: Table, columns: Sequence[str], ratings: Sequence[str]
) -> list[Message]:
    """Return notices of the `columns` that are taken as numbers but may not be measurements."""
    notices = []
    ratings = [name for name in ratings if name in columns]
    if ratings:
        notices.append(notice("ratings", columns=ratings))
    others = [name for name in columns if name not in ratings]
    if codes := possible_codes(table, others):
        notices.append(notice("maybe_codes", columns=codes))
    return notices
