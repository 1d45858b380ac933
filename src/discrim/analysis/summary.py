"""The headline figures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from discrim.evaluation.metrics import Metrics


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

    @property
    def beats_baseline(self) -> bool:
        return (self.accuracy_low or 0) > (self.baseline or 0)


def with_figures(
    summary: Summary, metrics: Mapping[str, Metrics], counts: Counter[str], classes: Sequence[str]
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
    return summary
