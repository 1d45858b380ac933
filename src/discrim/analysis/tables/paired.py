"""The table `paired`: for each pair of compared methods, the test that suits their validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis.tables.grid import Tables, frame
from discrim.core.arrays import Floats
from discrim.core.decisions import margins
from discrim.core.rows import Rows
from discrim.inference.paired import PairedTest, clustered_t, corrected_t, delong, holm, mcnemar
from discrim.validation.roc import placements_of
from discrim.validation.schemes import Scheme
from discrim.validation.scored import Scored


@dataclass(frozen=True)
class HeldOutResults:
    """What the paired tests need of one method's held-out rows.

    Attributes
    ----------
    first_repeat : Scored
    accuracy : float
    fold_accuracies : ndarray of shape (n_repeats × n_folds,)
    placements : ndarray of shape (n_samples,), or None
        DeLong's, for the rows of `first_repeat`. None unless those have exactly two classes.
    """

    first_repeat: Scored
    accuracy: float
    fold_accuracies: Floats
    placements: Floats | None

    @staticmethod
    def of(
        repeats: Sequence[Scored], scheme: Scheme, accuracy: float, probabilistic: bool
    ) -> HeldOutResults:
        """Return the results of the rows that each repeat held out."""
        fold_accuracies = []
        for scored in repeats:
            # A closed form scores all the rows at once, and does not number their folds.
            folds = scored.positions if scheme.leaves_out_single_rows else scored.folds
            totals = np.bincount(folds, scored.weights)
            hits = np.bincount(folds, scored.weights * _is_right(scored))
            fold_accuracies.append(hits[totals > 0] / totals[totals > 0])

        first = repeats[0]
        placements = None
        if len(first.scores) == 2 and np.bincount(first.codes, first.weights, 2).all():
            leads = margins(first.scores, probabilistic)[1]
            placements = placements_of(leads, first.codes == 1, first.weights)
        return HeldOutResults(first, accuracy, np.concatenate(fold_accuracies), placements)


def _is_right(scored: Scored) -> Floats:
    return np.asarray((scored.predicted == scored.codes) & ~scored.unfitted, np.float64)


def paired_table(results: Mapping[str, HeldOutResults], scheme: Scheme, rows: Rows) -> Tables:
    """Return `paired`, with a row for each pair of methods, or nothing if there is no pair.

    The plain columns are about accuracy. On test rows of two classes, the same again about the AUC
    are prefixed with "auc_". `p_holm` is adjusted for the number of pairs.
    """
    records = []
    for first, second in combinations(results, 2):
        if scheme.as_holdout:
            is_clustered = scheme.grouped or rows.whole_rows
            tests = _on_test_rows(results[first], results[second], is_clustered)
        else:
            tests = vars(_across_folds(results[first], results[second], scheme, rows))
        records.append({"first": first, "second": second, **tests})
    if not records:
        return {}
    table = frame(records)
    for prefix in ("", "auc_"):
        if f"{prefix}p_value" in table.columns:
            adjusted = holm(table[f"{prefix}p_value"].to_numpy())
            table = table.with_columns(pl.Series(f"{prefix}p_holm", adjusted, nan_to_null=True))
    return {"paired": table}


def _on_test_rows(
    first: HeldOutResults, second: HeldOutResults, is_clustered: bool
) -> dict[str, Any]:
    """Return the columns of McNemar's and DeLong's tests.

    Those assume independent cases. If rows come in groups, or their weights are no counts, tests
    between the groups or the whole rows take their place.
    """
    scored = first.first_repeat
    gains = _is_right(scored) - _is_right(second.first_repeat)
    only_first = float(scored.weights @ (gains > 0))
    only_second = float(scored.weights @ (gains < 0))
    counted = scored.weights > 0

    def between_groups(differences: Floats, by_class: bool) -> PairedTest:
        kept = scored.take(counted)
        sides = kept.codes.astype(np.intp) if by_class else np.zeros(len(kept), np.intp)
        return clustered_t(differences[counted], kept.weights, kept.groups, sides)

    if is_clustered:
        accuracy = between_groups(gains, by_class=False)
    else:
        accuracy = mcnemar(only_first, only_second, float(scored.weights.sum()))
    columns = {**vars(accuracy), "only_first": only_first, "only_second": only_second}
    if first.placements is None or second.placements is None:
        return columns

    differences = first.placements - second.placements
    if is_clustered:
        auc = between_groups(differences, by_class=True)
    else:
        auc = delong(differences, scored.codes == 1, scored.weights)
    return columns | {f"auc_{name}": value for name, value in vars(auc).items()}


def _across_folds(
    first: HeldOutResults, second: HeldOutResults, scheme: Scheme, rows: Rows
) -> PairedTest:
    """Return the corrected t test, under cross-validation or repeated holdouts."""
    if scheme.folds > 1:
        test_over_train = 1 / (scheme.folds - 1)
    else:
        n_tested = len(first.first_repeat)
        test_over_train = n_tested / (rows.count - n_tested)
    test = corrected_t(first.fold_accuracies - second.fold_accuracies, test_over_train)
    # Folds differ a little in size, so their mean is not quite the difference of the accuracies
    # that the comparison shows. A reader will subtract those.
    return replace(test, difference=first.accuracy - second.accuracy)
