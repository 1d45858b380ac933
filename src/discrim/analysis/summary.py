"""The headline figures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from discrim.model.recipe import Recipe
from discrim.validation.metrics import Metrics
from discrim.validation.validatable import judged_costs, judged_priors


@dataclass(frozen=True)
class Summary:
    """`accuracy` and its interval are held-out figures, and None if nothing was held out."""

    method: str
    rows: float
    classes: int
    variables: int
    validation: str  # "loo", "kfold", "holdout", "given", "none", or "new" for a saved model.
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
    # With priors, costs or balancing, the verdict is on the expected cost, and not on accuracy.
    expected_cost: float | None = None
    expected_cost_high: float | None = None
    baseline_cost: float | None = None  # That of the best constant answer,
    baseline_class: str | None = None  # which is this.
    beats_baseline: bool | None = None
    # SPSS's leave-one-out, which keeps the variables that were chosen on all the rows.
    optimistic_accuracy: float | None = None


def with_figures(
    summary: Summary,
    metrics: Mapping[str, Metrics],
    counts: Counter[str],
    classes: Sequence[str],
    recipe: Recipe,
) -> Summary:
    summary = replace(
        summary,
        misclassified=counts["misclassified"],
        unlabelled=counts["unlabelled"],
        atypical=counts["atypical"],
    )
    if "training" in metrics:
        summary = replace(summary, training_accuracy=metrics["training"].accuracy)
    if (held_out := metrics.get("held_out")) is not None:
        low, high = held_out.accuracy_interval
        summary = replace(
            summary,
            held_out_rows=held_out.n,
            accuracy=held_out.accuracy,
            accuracy_low=low,
            accuracy_high=high,
        )
    if metrics:
        sizes = list(metrics.values())[-1].confusion.sum(axis=1)
        summary = replace(
            summary,
            baseline=float(sizes.max() / sizes.sum()),
            largest_class=classes[int(sizes.argmax())],
        )
    return summary if held_out is None else with_verdict(summary, held_out, classes, recipe)


def with_verdict(
    summary: Summary, held_out: Metrics, classes: Sequence[str], recipe: Recipe
) -> Summary:
    """Whether the whole 95% interval is better than giving every row the same answer."""
    if judged_priors(recipe, len(classes)) is None and judged_costs(recipe) is None:
        return replace(
            summary, beats_baseline=(summary.accuracy_low or 0) > (summary.baseline or 0)
        )
    best = int(held_out.constant_costs.argmin())
    baseline = float(held_out.constant_costs[best])
    return replace(
        summary,
        expected_cost=held_out.expected_cost,
        expected_cost_high=held_out.expected_cost_high,
        baseline_cost=baseline,
        baseline_class=classes[best],
        beats_baseline=held_out.expected_cost_high < baseline,
    )
