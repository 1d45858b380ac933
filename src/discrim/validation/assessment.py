"""The one way from scored rows to metrics and ROC curves.

An `Evaluator` is set up for some rows, tallies them as they are scored, and turns the tallies into
an `Assessment`. `assess` does all three for a validation that has a pass over the rows to itself.
An analysis drives its own `Evaluator`, so that one pass both classifies and tallies the rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.rows import Batch, Rows
from discrim.validation.metrics import Metrics, metrics_of
from discrim.validation.roc import Roc, RocSample
from discrim.validation.schemes import Plan, Scheme
from discrim.validation.scored import Scored, Validator
from discrim.validation.tally import Tallier, Tally, merge_all, sampling_chances
from discrim.validation.validatable import Validatable

# With every class this large, the bias of pooled leave-one-out scores is too small to see.
_LARGE_CLASS = 500
# Past so many rows × classes, the refits that avoid that bias are judged not worth their time.
_MOST_REFITTED_SCORES = 5_000_000
# Those refits take as many folds as the smallest class has rows, so that each fold has every class,
# but within these usual limits.
_FEWEST_AUC_FOLDS = 5
_MOST_AUC_FOLDS = 10
# A small fold compares few pairs, so a small sample is divided several times, for up to so many
# predictions in all. Both limits are judgements, of a steadier AUC against more refits.
_AUC_PREDICTIONS = 2000
_MOST_AUC_REPEATS = 5


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """A rule's metrics and ROC curves on some rows, each computed when it is first asked for.

    `Evaluator.assessment` makes one, and `Evaluator` describes the fields.
    """

    tallies: Sequence[Tally]  # One for each repeat.
    tallier: Tallier
    probabilistic: bool
    priors: Floats | None
    costs: Floats | None

    @cached_property
    def metrics(self) -> Metrics:
        """The accuracy, rates and costs, from exact counts."""
        return metrics_of(self.tallies, self.tallier, self.priors, self.costs)

    @cached_property
    def roc(self) -> list[Roc]:
        """The curve of each class against the rest."""
        return self.roc_sample.curves(self.priors, self.costs)

    @cached_property
    def roc_sample(self) -> RocSample:
        """The scored rows on which ROC and calibration rest."""
        return RocSample(self.tallies, self.tallier, self.probabilistic)

    @property
    def roc_rows(self) -> int | None:
        """The number of rows in the first repeat's sample, or None if no row was left out."""
        return self.tallies[0].sampled_rows if self.tallier.sampled else None


class Evaluator:
    """Tallies scored rows batch by batch, and turns the merged tallies into an `Assessment`.

    It keeps no rows, so it is cheap to send to a cluster's workers.

    Parameters
    ----------
    rows : Rows
        The rows that will be scored. Only their class sizes and their kind of weights are read.
    probabilistic : bool
        Whether the scores are log posteriors, up to a term that a row's classes share.
    priors : ndarray of shape (n_classes,) or None
        How the classes are weighted in the expected cost. None takes their proportions.
    costs : ndarray of shape (n_classes, n_classes) or None
        The cost of each error, by true and predicted class. None counts each as 1.
    grouped : bool
        Whether the independent observations are groups of rows.
    repeats : int, default=1
        How many times each row may be scored. More repeats make the ROC sample smaller.
    seed : int, default=0
        The seed of the ROC sample.
    min_posterior : float, optional
        A row whose greatest posterior is below this is counted as undecided.
    keep_all_rows : bool, default=False
        Whether ROC rests on all the rows, however many, and never on a sample.
    """

    def __init__(
        self,
        rows: Rows,
        *,
        probabilistic: bool,
        priors: Floats | None,
        costs: Floats | None,
        grouped: bool,
        repeats: int = 1,
        seed: int = 0,
        min_posterior: float | None = None,
        keep_all_rows: bool = False,
    ) -> None:
        sizes = rows.sizes
        self._tallier = Tallier(
            keep_probabilities=np.ones(len(sizes))
            if keep_all_rows
            else sampling_chances(sizes, repeats),
            seed=seed,
            min_posterior=min_posterior,
            grouped=grouped,
            whole_rows=rows.whole_rows,
        )
        self._probabilistic = probabilistic
        self._priors = priors
        self._costs = costs

    def tally(self, scored: Scored) -> Tally:
        """Return the tally of one batch of scored rows, to be merged with the other batches'."""
        return self._tallier.tally(scored)

    def assessment(self, tallies: Sequence[Tally]) -> Assessment:
        """Return the assessment of all the rows, given their merged tally in each repeat."""
        return Assessment(
            tallies=tallies,
            tallier=self._tallier,
            probabilistic=self._probabilistic,
            priors=self._priors,
            costs=self._costs,
        )


def assess(
    validatable: Validatable,
    scheme: Scheme,
    seed: int,
    *,
    validator: Validator | None = None,
    keep_all_rows: bool = False,
) -> Assessment:
    """Validate a classifier by a scheme, and return the assessment of its held-out scores.

    Pass the `validator` if this validation has been run already, so that nothing is refitted.
    `seed` and `keep_all_rows` are those of `Evaluator`.
    """
    rows = validatable.rows
    repeats = range(scheme.repeats)
    evaluator = Evaluator(
        rows,
        probabilistic=validatable.probabilistic,
        priors=validatable.priors,
        costs=validatable.costs,
        grouped=scheme.grouped,
        repeats=scheme.repeats,
        seed=seed,
        keep_all_rows=keep_all_rows,
    )

    def tally_rows(validator: Validator) -> list[Tally]:
        def tally_batch(batch: Batch) -> list[Tally]:
            return [evaluator.tally(validator.scored(batch, repeat)) for repeat in repeats]

        return rows.batches.map(tally_batch).reduce(merge_all)

    if validator is None:
        tallies = validatable.validate(scheme, tally_rows)
    else:
        tallies = tally_rows(validator)
    if scheme.disjoint:
        tallies = [reduce(Tally.merge, tallies)]
    return evaluator.assessment(tallies)


def averages_auc_within_folds(rows: Rows) -> bool:
    """Return whether the bias of a leave-one-out AUC on these rows is worth refits to avoid."""
    has_small_class = rows.sizes.min() < _LARGE_CLASS
    affordable = rows.count * len(rows.sizes) <= _MOST_REFITTED_SCORES
    return bool(has_small_class and affordable)


def curves_within_folds(
    assess_by: Callable[[Scheme], Assessment], pooled: Sequence[Roc], rows: Rows, seed: int
) -> list[Roc] | None:
    """Return the ROC curves to quote with leave-one-out, one for each class.

    Pooled leave-one-out scores come from n different rules, each tilted against the row that it
    scores, which biases the AUC down. Within a stratified fold one rule scores all the rows, so a
    further k-fold validation is run, by `assess_by`, and its folds' curves are averaged.

    None means that the `pooled` curves stand: their bias is too small to see, the refits would take
    too long, or a fold cannot be fitted.
    """
    if not averages_auc_within_folds(rows):
        return None
    smallest_class = int(rows.sizes[rows.sizes > 1].min(initial=rows.count))
    folds = int(np.clip(smallest_class, _FEWEST_AUC_FOLDS, _MOST_AUC_FOLDS))
    repeats = int(np.clip(_AUC_PREDICTIONS // rows.count, 1, _MOST_AUC_REPEATS))
    plan = Plan(kind="kfold", folds=folds, repeats=repeats, seed=seed)
    try:
        scheme = plan.scheme(rows, closed_form=False, grouped=False)
        return assess_by(scheme).roc_sample.within_folds(pooled)
    except DiscrimError:
        return None
