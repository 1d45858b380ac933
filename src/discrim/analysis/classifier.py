"""Applies a model to every row of a user's table: classes, scores, typicality and notes.

A `Model` scores arrays. A `Classifier` adds what a table needs: which rows to leave alone, what to
do with missing values, each row's held-out class, and the columns of the predictions file.
`scoring_pass` and `predictions` call it for one piece of the table at a time.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from discrim.analysis.answers import Answers
from discrim.analysis.gap_patterns import GapPattern
from discrim.base.messages import Translator
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints, Mask, distinct_rows
from discrim.core.canonical import Axes
from discrim.core.rows import Batch
from discrim.data.cases import Cases
from discrim.data.classes import OTHER_CLASS
from discrim.model.model import Model
from discrim.rules.rule import Rule
from discrim.rules.typicality import ATYPICAL
from discrim.validation.observations import GroupAssigner
from discrim.validation.scored import Scored, Validator
from discrim.validation.tally import is_doubtful


@dataclass(frozen=True, kw_only=True)
class Classified:
    """The results for a piece of a table. The arrays cover all its rows, whether used or not.

    Attributes
    ----------
    cases : Cases
        The piece.
    batch : Batch
        Its used rows alone, with the observations' weights and groups.
    X : array of shape (n_samples, n_features)
        Its rows after the model's steps, as the rule takes them.
    judged : array of shape (n_samples, n_judged)
        Its rows' values on which typicality is judged.
    lost : boolean array of shape (n_samples,)
        True for a row with a value that a transform cannot take. It is a gap in `cases`.
    scores : array of shape (n_classes, n_samples)
        NaN for a row that was not classified.
    predicted : array of shape (n_samples,)
        Class codes, with −1 for a row that was not classified.
    typicality : array of shape (n_samples,), or None
        NaN for a row that has none. It is None unless `classify` was asked for it.
    atypical : boolean array of shape (n_samples,)
        True for a row that lies improbably far from every class.
    rejected : boolean array of shape (n_samples,)
        True for a row whose typicality is below the model's least.
    doubtful : boolean array of shape (n_samples,)
        True for a row whose greatest posterior is below the model's minimum.
    held_out : sequence of Scored
        For each repeat of the validation, the rows that it held out.
    tested : boolean array of shape (n_samples,)
        True for a used row that took no part in fitting the model.
    patterns : array of shape (n_samples,)
        Each row's pattern of gaps, as `Answers` numbers them.
    """

    cases: Cases
    batch: Batch
    X: Floats
    judged: Floats
    lost: Mask
    scores: Floats
    predicted: Ints
    typicality: Floats | None
    atypical: Mask
    rejected: Mask
    doubtful: Mask
    held_out: Sequence[Scored]
    tested: Mask
    patterns: Ints

    def rows_of(self, scored: Scored) -> Ints:
        """Return the indices in this piece of one repeat's held-out rows."""
        return self._used_rows[scored.positions - self.cases.start]

    @cached_property
    def _used_rows(self) -> Ints:
        return np.flatnonzero(self.cases.used)

    @cached_property
    def validated(self) -> Ints:
        """Each row's class in the first repeat that held it out, or −1 if none did."""
        validated = np.full(len(self.cases), -1)
        for scored in reversed(self.held_out):
            validated[self.rows_of(scored)] = scored.predicted
        return validated

    @property
    def unfitted(self) -> Mask:
        """True for a row whose class could not be fitted without it, in some repeat."""
        unfitted = np.zeros(len(self.cases), bool)
        for scored in self.held_out:
            unfitted[self.rows_of(scored)[scored.unfitted]] = True
        return unfitted

    @property
    def misclassified(self) -> Mask:
        """True for a used row that gets the wrong class from the model, or when it is held out."""
        codes = self.cases.codes
        wrong_held_out = (self.validated >= 0) & (self.validated != codes)
        return np.asarray(self.cases.used & (wrong_held_out | (self.predicted != codes)))


@dataclass(frozen=True)
class Classifier:
    """A model, with what an analysis knows about the table that it is applied to.

    Attributes
    ----------
    model : Model
    axes : Axes or None
        The axes on which rows get canonical scores.
    validator : Validator or None
        Gives the user's rows their held-out scores, in each of `repeats` repeats.
    repeats : int
    holdout : bool
        Whether the held-out rows took no part in the model. With no `validator`, that is every
        row, and the model is a saved one.
    group_assigner : GroupAssigner
        Gives the rows the observations' weights and groups.
    gap_patterns : sequence of GapPattern
        The sets of missing columns for which rows can be given a confidence.
    """

    model: Model
    axes: Axes | None = None
    validator: Validator | None = None
    repeats: int = 0
    holdout: bool = False
    group_assigner: GroupAssigner = field(default_factory=GroupAssigner)
    gap_patterns: Sequence[GapPattern] = ()

    @property
    def has_saved_model(self) -> bool:
        """True if the model was fitted to another table than the one that it is applied to."""
        return self.holdout and self.validator is None

    @property
    def answers(self) -> Answers:
        return Answers(self.model, self.gap_patterns)

    def classify(self, cases: Cases, with_typicality: bool = False) -> Classified:
        """Return the results for a piece of the table.

        Finding the atypical rows costs less than measuring every row's typicality, so ask for that
        only if it will be shown for most rows.
        """
        batch = self.group_assigner(cases.batch)
        stages = self.model.stages(cases.X)
        X = stages[-1]
        cases, lost = _with_gaps(cases, self.model.lost_values(stages))
        rule = self.model.rule
        scores = np.full((rule.n_classes, len(cases)), np.nan)
        predicted = np.full(len(cases), -1)
        for rows, incomplete in _by_completeness(
            X, self._rows_to_classify(cases), cases.lacks_predictor
        ):
            part_scores = self._rule_for(incomplete).scores(X[rows])
            scores[:, rows] = part_scores
            predicted[rows] = rule.decide(part_scores)
        judged = self.model.judged(stages)
        typicality = self._typicality(judged, predicted >= 0) if with_typicality else None

        doubtful: Mask = np.zeros(len(cases), bool)
        if self.model.min_posterior:
            doubtful = is_doubtful(scores, self.model.min_posterior)

        held_out = []
        if self.validator is not None:
            held_out = [self.validator.scored(batch, repeat) for repeat in range(self.repeats)]
        return Classified(
            cases=cases,
            batch=batch,
            X=X,
            judged=judged,
            lost=lost,
            scores=scores,
            predicted=predicted,
            typicality=typicality,
            atypical=self._less_typical_than(ATYPICAL, judged, predicted, typicality),
            rejected=self._less_typical_than(self.model.reject, judged, predicted, typicality),
            doubtful=doubtful,
            held_out=held_out,
            tested=self._test_rows(cases, held_out),
            patterns=self.answers.patterns_of(cases, X),
        )

    def frame(
        self, classified: Classified, rows: Ints, translator: Translator | None
    ) -> pl.DataFrame:
        """Return the result columns of a predictions file, for the rows with these indices.

        They are `predicted`; a posterior or a distance for each class; the canonical scores;
        `typicality`, `validated`, `role`, `note`, `confidence` and `plausible`. Without a
        translator, the notes are codes.
        """
        X = _rows_of(classified.X, rows)
        scores = _rows_of(classified.scores.T, rows).T
        predicted = classified.predicted[rows]
        has_class = predicted >= 0
        if self.model.rule.probabilistic:
            measures = self._by_class("posterior", decisions.posterior(scores))
        else:
            distances = self._distances(X, has_class, classified.cases.lacks_predictor[rows])
            measures = self._by_class("distance", distances)
        if classified.typicality is None:
            typicality = self._typicality(classified.judged[rows], has_class)
        else:
            typicality = classified.typicality[rows]
        withheld = classified.doubtful[rows] | classified.rejected[rows]
        numbers = measures | self._canonical_scores(X, has_class) | {"typicality": typicality}
        # A row that fits no class has no plausible ones either.
        answered = np.where(classified.rejected[rows], -1, predicted)
        return pl.DataFrame(
            [
                self.labels("predicted", np.where(withheld, -1, predicted)),
                *(pl.Series(name, values, nan_to_null=True) for name, values in numbers.items()),
                self.labels("validated", classified.validated[rows]),
                _roles(classified, rows),
                self._notes(classified, rows, translator),
                *self.answers.columns(classified.patterns[rows], scores, answered, ~withheld),
            ]
        )

    def labels(self, name: str, codes: Ints) -> pl.Series:
        """Return a column of the labels that these class codes stand for, with null for −1.

        Labels that were numbers or booleans keep their type. Any others are text.
        """
        classes = self.model.classes
        if classes.dtype.kind in "iufb":
            labels = classes.tolist()
        else:
            labels = self.model.rule.moments.schema.classes
        return pl.Series(name, [*labels, None]).gather(np.where(codes < 0, len(classes), codes))

    def _rows_to_classify(self, cases: Cases) -> Mask:
        """Return which rows get a class, shape (n_samples,)."""
        # A saved model classifies every row that it can. A fit leaves alone those it set aside.
        wanted = ~cases.blank if self.has_saved_model else cases.used | cases.unlabelled
        # A row with nothing to go on gets no class, unless it counts towards the accuracy.
        all_missing = cases.lacks_predictor.copy()
        all_missing[cases.lacks_predictor] = self._missing_inputs(cases).all(axis=1)
        return wanted & (cases.used | ~all_missing)

    def _missing_inputs(self, cases: Cases) -> Mask:
        """Return which of the model's inputs are missing, in just the rows that lack any value."""
        return np.isnan(cases.X[cases.lacks_predictor][:, self.model.needed])

    def _rule_for(self, incomplete: bool) -> Rule:
        return self.model.rule_for_gaps if incomplete else self.model.deciding_rule

    def _typicality(self, judged: Floats, has_class: Mask) -> Floats:
        """Return each row's typicality, shape (n_samples,), with NaN for a row with no class."""
        typicality = np.full(len(judged), np.nan)
        if self.model.typicality is not None:
            rows = _index_of(has_class)
            typicality[rows] = self.model.typicality.probabilities(judged[rows])
        return typicality

    def _less_typical_than(
        self, level: float | None, judged: Floats, predicted: Ints, typicality: Floats | None
    ) -> Mask:
        """Return which rows have a class, and a typicality under `level`, shape (n_samples,)."""
        if level is not None and typicality is not None:
            return typicality < level
        below = np.zeros(len(judged), bool)
        if level is not None and self.model.typicality is not None:
            rows = _index_of(predicted >= 0)
            below[rows] = self.model.typicality.below(judged[rows], level, predicted[rows])
        return below

    def _test_rows(self, cases: Cases, held_out: Sequence[Scored]) -> Mask:
        """Return which used rows took no part in fitting the model, shape (n_samples,)."""
        tested = np.zeros(len(cases), bool)
        if self.holdout:
            rows = np.flatnonzero(cases.used)
            if held_out:
                rows = rows[held_out[0].positions - cases.start]
            tested[rows] = True
        return tested

    def _distances(self, X: Floats, has_class: Mask, may_be_incomplete: Mask) -> Floats:
        """Return the squared distances, (n_classes, n_samples). A row with no class has NaN."""
        distances = np.full((self.model.rule.n_classes, len(X)), np.nan)
        for rows, incomplete in _by_completeness(X, has_class, may_be_incomplete):
            distances[:, rows] = self._rule_for(incomplete).distances(X[rows]).T
        return distances

    def _by_class(self, prefix: str, values: Floats) -> dict[str, Floats]:
        """Return a named column for each class, from values of shape (n_classes, n_samples)."""
        names = [f"{prefix}_{label}" for label in self.model.rule.moments.schema.classes]
        return dict(zip(names, values, strict=True))

    def _canonical_scores(self, X: Floats, has_class: Mask) -> dict[str, Floats]:
        """Return a named column for each axis. A missing value is taken at its expected value."""
        if self.axes is None:
            return {}
        scores = np.full((self.axes.count, len(X)), np.nan)
        rows = _index_of(has_class)
        scores[:, rows] = self.model.rule.project(self.model.filled(X[rows]), self.axes).T
        return {f"score_{number}": column for number, column in enumerate(scores, 1)}

    def _notes(
        self, classified: Classified, rows: Ints, translator: Translator | None
    ) -> pl.Series:
        """Return the column `note`, which is null for a row with nothing to remark on."""
        flags = self._note_flags(classified)
        row_flags = np.array([flag[rows] for flag in flags.values()]).T
        noted = np.flatnonzero(row_flags.any(axis=1))
        missing = np.isnan(classified.cases.X[rows[noted]]) & self.model.needed

        # A text is written once for each combination of notes and missing columns that occurs.
        patterns, pattern_of_row = distinct_rows(np.hstack([row_flags[noted], missing]))
        texts: list[str | None] = [None]
        for pattern in patterns:
            raised = pattern[: len(flags)]
            codes = [code for code, is_raised in zip(flags, raised, strict=True) if is_raised]
            # A category is named once, and not by each of its indicators.
            lacking = compress(self.model.inputs.features, pattern[len(flags) :])
            missing_columns = list(dict.fromkeys(feature.column for feature in lacking))
            texts.append(_note_text(codes, missing_columns, translator))
        text_of_row = np.zeros(len(rows), np.intp)
        text_of_row[noted] = pattern_of_row + 1
        return pl.Series("note", texts, pl.String).gather(text_of_row)

    @property
    def _incomplete_note(self) -> str:
        """The code of the note that says how this model classifies a row with missing values."""
        model = self.model
        if any(step.fills_missing for step in model.recipe.steps):
            return "filled"
        if model.rule.members[0].normal_laws is not None:
            return "partial"
        return "averaged" if model.rule.probabilistic else "filled"

    def _note_flags(self, classified: Classified) -> dict[str, Mask]:
        """Return, for the code of each note, which of the piece's rows it applies to."""
        cases = classified.cases
        in_a_class = cases.codes >= 0
        has_class = classified.predicted >= 0
        lacks_input = cases.lacks_predictor.copy()
        lacks_input[cases.lacks_predictor] = self._missing_inputs(cases).any(axis=1)
        return {
            "other_class": cases.codes == OTHER_CLASS,
            "incomplete": in_a_class & cases.incomplete,
            "zero_weight": in_a_class & ~cases.incomplete & ~cases.used,
            "untransformable": classified.lost,
            self._incomplete_note: has_class & lacks_input & ~classified.lost,
            "unvalidated_gaps": has_class & self.answers.unvalidated(classified.patterns),
            "unclassified": cases.unlabelled & ~has_class,
            "atypical": classified.atypical,
            "rejected": classified.rejected,
            "undecided": classified.doubtful,
            "unfitted": classified.unfitted,
        }


def _index_of(wanted: Mask) -> Ints | slice:
    """Return an index of the wanted rows. If they are all the rows it is a slice, to copy none."""
    return slice(None) if wanted.all() else np.flatnonzero(wanted)


def _rows_of(values: Floats, rows: Ints) -> Floats:
    """Return `values[rows]`, with no copy if those are all the rows, in order."""
    return values if np.array_equal(rows, np.arange(len(values))) else values[rows]


def _with_gaps(cases: Cases, cells: Mask | None) -> tuple[Cases, Mask]:
    """Return the cases with these cells missing, and which rows have such a cell."""
    if cells is None:
        return cases, np.zeros(len(cases), bool)
    rows = np.asarray(cells.any(axis=1))
    X = np.where(cells, np.nan, cases.X)
    return replace(cases, X=X, lacks_predictor=cases.lacks_predictor | rows), rows


def _by_completeness(
    X: Floats, wanted: Mask, may_be_incomplete: Mask
) -> Iterator[tuple[Ints | slice, bool]]:
    """Yield the wanted rows that are complete, with False, and then any that are not, with True.

    Only the rows that `may_be_incomplete` are searched for missing values. If all rows are wanted
    and complete, they come as a slice, so that X need not be copied.
    """
    searched = wanted & may_be_incomplete
    incomplete = searched.copy()
    incomplete[searched] = np.isnan(X[searched]).any(axis=1)
    yield _index_of(wanted & ~incomplete), False
    if incomplete.any():
        yield np.flatnonzero(incomplete), True


def _roles(classified: Classified, rows: Ints) -> pl.Series:
    """Return the column `role`, which says what part each row had in the analysis."""
    cases = classified.cases
    roles = pl.Series("role", ["test", "train", "unlabelled", "excluded"])
    # A row takes the first role whose condition it meets.
    conditions = [classified.tested, cases.used, cases.unlabelled]
    return roles.gather(np.select(conditions, [0, 1, 2], default=3)[rows])


def _note_text(codes: list[str], missing_columns: list[str], translator: Translator | None) -> str:
    """Return a row's notes as a list of codes or, given a translator, in words."""
    if translator is None:
        return "; ".join(codes)
    sentences = [translator(f"notice.row_{code}") for code in codes]
    if missing_columns:
        sentences.append(translator("notice.row_lacks", columns=missing_columns))
    return translator("report.semicolon").join(sentences)
