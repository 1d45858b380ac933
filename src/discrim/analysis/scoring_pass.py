"""The one pass that scores every row of a table, and what is kept from it.

Only tallies, counts and short lists are kept, so the table may be of any size. The predictions
themselves are computed again when they are asked for.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from discrim.analysis.casewise import MOST_CASEWISE_ROWS, Casewise
from discrim.analysis.classifier import Classified, Classifier
from discrim.analysis.forensic import classes_in_rank_order
from discrim.base import threads
from discrim.core.arrays import Ints, Mask
from discrim.data.cases import Cases
from discrim.data.dataset import Dataset
from discrim.data.row_counts import LISTED_ROWS
from discrim.model.training_record import Ranges
from discrim.validation.assessment import Evaluator
from discrim.validation.observations import Observations
from discrim.validation.scored import Scored, Validator
from discrim.validation.tally import Tally, merge_all

# A listed row has a column for each class, so many classes shorten the lists, to rows × classes of
# at most this. It is a judgement of how large a table in a report may be.
_MOST_LISTED_CELLS = 50_000
_NOTABLE_KINDS = ("misclassified_test", "misclassified", "unlabelled", "atypical")
# The test rows are listed only if they are at most so many, which is about a page of a paper.
_MOST_LISTED_TEST_ROWS = 30


@dataclass(frozen=True)
class ScoringPass:
    """What is kept from scoring some rows. Those of consecutive parts of a table merge.

    Attributes
    ----------
    tallies : sequence of Tally
        That of the model's own scores, and then one for each repeat of the validation.
    counts : Counter of str
        The number of rows that are "misclassified", "unlabelled", "atypical", "rejected",
        "undecided" or "untransformable"; that were "placed" in a class; and, of the unlabelled
        ones, that were left "unclassified" or were placed on "partial" values.
    listed : mapping of str to DataFrame
        The first rows that are "misclassified", "unlabelled" or "atypical", and the "casewise" and
        "unlabelled_classes" tables; and all the "test_rows", if they are few. A list with no rows
        is absent.
    most_listed : mapping of str to int
        The greatest length of each list.
    ranges : Ranges or None
        Those of the rows that the model was fitted to. None for a saved model, which had others.
    """

    tallies: Sequence[Tally]
    counts: Counter[str]
    listed: Mapping[str, pl.DataFrame]
    most_listed: Mapping[str, int]
    ranges: Ranges | None

    @property
    def model_tallies(self) -> Sequence[Tally]:
        """The one tally of the model's own scores."""
        return self.tallies[:1]

    @property
    def held_out_tallies(self) -> Sequence[Tally]:
        """The tally of the held-out scores in each repeat."""
        return self.tallies[1:]

    def merge(self, later: ScoringPass) -> ScoringPass:
        """Return the result for these rows followed by the `later` ones."""
        listed = dict(self.listed)
        for kind, rows in later.listed.items():
            if kind in listed:
                listed[kind] = pl.concat([listed[kind], rows]).head(self.most_listed[kind])
            else:
                listed[kind] = rows
        return ScoringPass(
            tallies=merge_all(self.tallies, later.tallies),
            counts=self.counts + later.counts,
            listed=listed,
            most_listed=self.most_listed,
            ranges=self.ranges.merge(later.ranges) if self.ranges and later.ranges else None,
        )


def score_all(
    dataset: Dataset,
    classifier: Classifier,
    evaluator: Evaluator,
    observations: Observations,
    validator: Validator | None = None,
    casewise: Casewise | None = None,
) -> ScoringPass:
    """Classify every row of the table, and return the tallies, the counts and the lists.

    Parameters
    ----------
    dataset : Dataset
        The table.
    classifier : Classifier
        Gives the table's rows their classes, and their held-out classes if there is a validation.
    evaluator : Evaluator
        Makes the tallies.
    observations : Observations
        What the tallies count. Where observations are not the rows one for one, they lie in memory,
        and are tallied there in place of the rows.
    validator : Validator, optional
        Gives the observations their held-out scores.
    casewise : Casewise, optional
        Makes the casewise table, if one is wanted.
    """
    n_classes = classifier.model.rule.n_classes
    most_listed = dict.fromkeys(_NOTABLE_KINDS, min(LISTED_ROWS, _MOST_LISTED_CELLS // n_classes))
    most_listed["casewise"] = MOST_CASEWISE_ROWS
    most_listed["unlabelled_classes"] = most_listed["unlabelled"] * n_classes
    most_listed["test_rows"] = _MOST_LISTED_TEST_ROWS
    row_for_row = observations.pairs is None
    scorer = _Scorer(
        classifier=classifier,
        evaluator=evaluator if row_for_row else None,
        casewise=casewise,
        most_listed=most_listed,
        seen_in_table=Counter() if dataset.cases.ordered else None,
    )
    scoring = dataset.cases.map(scorer.score_piece).reduce(ScoringPass.merge)
    if not row_for_row:
        scored = _scored_observations(observations, classifier, validator)
        scoring = replace(scoring, tallies=[evaluator.tally(rows) for rows in scored])
    if scoring.counts["test_rows"] > _MOST_LISTED_TEST_ROWS:
        listed = {kind: rows for kind, rows in scoring.listed.items() if kind != "test_rows"}
        scoring = replace(scoring, listed=listed)
    return _with_test_errors_first(scoring)


@dataclass(frozen=True, kw_only=True)
class _Scorer:
    """Scores the pieces of a table. It is sent to a cluster's workers, so it holds no piece."""

    classifier: Classifier
    evaluator: Evaluator | None  # None if the rows are not what is tallied.
    casewise: Casewise | None
    most_listed: Mapping[str, int]
    # The rows met so far for each list. Once a list is full, later rows need not be described.
    # None on a cluster, whose workers keep no order, so that each piece counts for itself.
    seen_in_table: Counter[str] | None

    def score_piece(self, cases: Cases) -> ScoringPass:
        """Return the result for one piece, whose slices are scored on all cores."""
        seen = Counter[str]() if self.seen_in_table is None else self.seen_in_table
        total: ScoringPass | None = None

        def add(scoring: ScoringPass) -> None:
            nonlocal total
            seen.update({kind: scoring.counts[kind] for kind in scoring.listed})
            total = scoring if total is None else total.merge(scoring)

        slices = list(cases.slices(self.classifier.model.rule.n_classes))
        threads.run_in_order(partial(self._score_slice, seen), slices, add)
        assert total is not None  # Even an empty piece has one slice.
        return total

    def _score_slice(self, seen: Counter[str], cases: Cases) -> ScoringPass:
        """Return the result for a few rows, given those `seen` before them for each list."""
        classified = self.classifier.classify(cases)
        to_list = _notable_rows(classified)
        to_list["test_rows"] = classified.tested
        if self.casewise is not None and seen["casewise"] < self.most_listed["casewise"]:
            to_list["casewise"] = self.casewise.wanted(classified)

        listed = {}
        for kind, flags in to_list.items():
            if flags.any() and seen[kind] < self.most_listed[kind]:
                rows = np.flatnonzero(flags)[: self.most_listed[kind]]
                listed[kind] = self._describe(kind, classified, rows)
                if kind == "unlabelled":
                    ranked = classes_in_rank_order(self.classifier, classified, rows)
                    listed["unlabelled_classes"] = ranked

        to_count = to_list | _outcomes(classified)
        counts = Counter({kind: int(flags.sum()) for kind, flags in to_count.items()})
        ranges = None if self.classifier.has_saved_model else _training_ranges(classified)
        return ScoringPass(self._tallies(classified), counts, listed, self.most_listed, ranges)

    def _describe(self, kind: str, classified: Classified, rows: Ints) -> pl.DataFrame:
        """Return these rows' entries in the list of this kind."""
        if kind == "casewise" and self.casewise is not None:
            return self.casewise.frame(classified, rows)
        cases = classified.cases
        actual = self.classifier.labels("actual", cases.codes[rows])
        predictions = self.classifier.frame(classified, rows, None)
        if kind == "unlabelled" and self.classifier.gap_patterns:
            accuracies = self.classifier.answers.gap_accuracy(classified.patterns[rows])
            predictions = predictions.with_columns(accuracies)
        return cases.whereabouts(rows).with_columns(actual).hstack(predictions)

    def _tallies(self, classified: Classified) -> list[Tally]:
        """Return the tally of the model's own scores for the used rows, and then each repeat's."""
        if self.evaluator is None:
            return []
        used = np.flatnonzero(classified.cases.used)
        scores = classified.scores
        if len(used) < len(classified.cases):
            scores = scores[:, used]
        unfitted = np.zeros(len(used), bool)
        by_model = Scored.of(classified.batch, scores, classified.predicted[used], unfitted)
        if self.classifier.holdout and classified.held_out:  # Test rows are not training rows.
            by_model = by_model.take(~classified.tested[used])
        return [self.evaluator.tally(scored) for scored in (by_model, *classified.held_out)]


def _training_ranges(classified: Classified) -> Ranges:
    """Return the ranges of those rows that the model was fitted to."""
    X = classified.batch.X
    tested = classified.tested[classified.cases.used]
    return Ranges.of(X[~tested] if tested.any() else X)


def _notable_rows(classified: Classified) -> dict[str, Mask]:
    """Return the rows of each of `_NOTABLE_KINDS`, as masks of shape (n_samples,)."""
    misclassified = classified.misclassified
    return {
        "misclassified_test": misclassified & classified.tested,
        "misclassified": misclassified & ~classified.tested,
        "unlabelled": classified.cases.unlabelled,
        "atypical": classified.atypical,
    }


def _outcomes(classified: Classified) -> dict[str, Mask]:
    """Return the rows of each kind that is counted but not listed, as masks."""
    cases = classified.cases
    placed = classified.predicted >= 0
    return {
        "undecided": classified.doubtful,
        "rejected": classified.rejected,
        "untransformable": classified.lost,
        "unclassified": cases.unlabelled & ~placed,
        "placed": placed,
        "partial": placed & cases.lacks_predictor & cases.unlabelled,
    }


def _scored_observations(
    observations: Observations, classifier: Classifier, validator: Validator | None
) -> list[Scored]:
    """Return the observations as the model scores them, and then as each repeat does."""
    batch = observations.rows.concatenate()
    by_model = Scored.by_model(classifier.model, batch)
    if validator is None:
        return [by_model]
    held_out = [validator.scored(batch, repeat) for repeat in range(classifier.repeats)]
    if classifier.holdout:  # Test rows are not training rows.
        by_model = by_model.take(~np.isin(by_model.positions, held_out[0].positions))
    return [by_model, *held_out]


def _with_test_errors_first(scoring: ScoringPass) -> ScoringPass:
    """Return the result with one list of misclassified rows, in which the test rows come first.

    They were listed apart because they come last in the data, where the training rows' errors would
    have crowded them out.
    """
    listed = dict(scoring.listed)
    errors = []
    for kind in ("misclassified_test", "misclassified"):
        if kind in listed:
            errors.append(listed.pop(kind))
    if errors:
        listed = {"misclassified": pl.concat(errors)} | listed
    counts = scoring.counts.copy()
    counts["misclassified"] += counts.pop("misclassified_test", 0)
    return replace(scoring, listed=listed, counts=counts)
