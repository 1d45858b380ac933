"""The headline figures of an analysis, and the verdict on whether the rule beats a constant."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from discrim.model.recipe import Recipe
from discrim.validation.metrics import Metrics
from discrim.validation.validatable import judged_costs, judged_priors


@dataclass(frozen=True)
class Summary:
    """The headline figures. One that does not apply to this run is None.

    Attributes
    ----------
    method : str
        The name of the method that was asked for.
    rows : float
        The total weight of the training rows or, for a saved model, the rows that it classified.
    classes, variables : int
        The numbers of classes, and of the columns that the rule takes.
    validation : str
        "loo", "kfold", "holdout", "given" or "none"; or "new" for a saved model.
    folds, repeats : int
    grouped : bool
        Whether whole groups of rows were held out together.
    held_out_rows : float or None
        The total weight of the rows that one repeat held out.
    accuracy, accuracy_low, accuracy_high : float or None
        The accuracy on held-out rows, with its 95% limits.
    training_accuracy : float or None
        The accuracy on the rows that the rule was fitted to, which flatters it.
    baseline : float or None
        The accuracy of always answering the `largest_class`.
    largest_class : str or None
    positive : str or None
        The class that the two-class tables are about.
    shrinkage, pooling : float or None
        The amounts that the rule was fitted with.
    permutation_p_value : float or None
    misclassified : int
        The number of rows that get the wrong class from the rule, or when they are held out.
    unlabelled : int
        The number of rows that came with no class, or with one that is not in the analysis.
    atypical : int
        The number of rows that lie improbably far from every class.
    disagreements : int
        In a comparison, the number of rows to which the methods do not all give the same class.
    expected_cost, expected_cost_high : float or None
        The mean cost of a held-out row, with its one-sided 95% limit. They are given when there
        are priors, costs, a cut-off or balancing. The verdict is then on cost, and not on accuracy.
    baseline_cost : float or None
        The expected cost of the best constant answer, which is `baseline_class`.
    baseline_class : str or None
    beats_baseline : bool or None
        The verdict: whether `accuracy_low` is above `baseline` or, if it is on cost, whether
        `expected_cost_high` is below `baseline_cost`.
    optimistic_accuracy : float or None
        SPSS's leave-one-out accuracy, which keeps the variables that were chosen on all the rows.
    new_group_accuracy : float or None
        The accuracy with whole sites or consecutive blocks held out, where a notice gives it.
    """

    method: str
    rows: float
    classes: int
    variables: int
    validation: str
    folds: int = 0
    repeats: int = 0
    grouped: bool = False
    held_out_rows: float | None = None
    accuracy: float | None = None
    accuracy_low: float | None = None
    accuracy_high: float | None = None
    training_accuracy: float | None = None
    baseline: float | None = None
    largest_class: str | None = None
    positive: str | None = None
    shrinkage: float | None = None
    pooling: float | None = None
    permutation_p_value: float | None = None
    misclassified: int = 0
    unlabelled: int = 0
    atypical: int = 0
    disagreements: int = 0
    expected_cost: float | None = None
    expected_cost_high: float | None = None
    baseline_cost: float | None = None
    baseline_class: str | None = None
    beats_baseline: bool | None = None
    optimistic_accuracy: float | None = None
    new_group_accuracy: float | None = None


def with_figures(
    summary: Summary,
    metrics: Mapping[str, Metrics],
    counts: Counter[str],
    classes: Sequence[str],
    recipe: Recipe,
) -> Summary:
    """Return the summary with its counts of rows, accuracies, baseline and verdict filled in.

    `metrics` may have "training" and "held_out", and `counts` are those of the scoring pass.
    """
    summary = replace(
        summary,
        misclassified=counts["misclassified"],
        unlabelled=counts["unlabelled"],
        atypical=counts["atypical"],
    )
    training = metrics.get("training")
    if training is not None:
        summary = replace(summary, training_accuracy=training.accuracy)
    held_out = metrics.get("held_out")
    if held_out is None:
        return summary if training is None else _with_baseline(summary, training, classes)

    low, high = held_out.accuracy_interval
    summary = replace(
        _with_baseline(summary, held_out, classes),
        held_out_rows=held_out.n,
        accuracy=held_out.accuracy,
        accuracy_low=low,
        accuracy_high=high,
    )
    if judged_priors(recipe, len(classes)) is None and judged_costs(recipe) is None:
        assert summary.baseline is not None
        return replace(summary, beats_baseline=low > summary.baseline)
    return _with_verdict_on_cost(summary, held_out, classes)


def _with_baseline(summary: Summary, metrics: Metrics, classes: Sequence[str]) -> Summary:
    """Return the summary with the largest class of the scored rows, and its share of them."""
    class_totals = metrics.confusion.sum(axis=1)
    return replace(
        summary,
        baseline=float(class_totals.max() / class_totals.sum()),
        largest_class=classes[int(class_totals.argmax())],
    )


def _with_verdict_on_cost(summary: Summary, held_out: Metrics, classes: Sequence[str]) -> Summary:
    """Return the summary with the expected cost, judged against the best constant answer's."""
    best_constant = int(held_out.constant_costs.argmin())
    baseline_cost = float(held_out.constant_costs[best_constant])
    return replace(
        summary,
        expected_cost=held_out.expected_cost,
        expected_cost_high=held_out.expected_cost_high,
        baseline_cost=baseline_cost,
        baseline_class=classes[best_constant],
        beats_baseline=held_out.expected_cost_high < baseline_cost,
    )
