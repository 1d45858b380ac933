"""The name, in the reader's language, of the class that `--versus-rest` makes of all the others.

The results and the model keep one label for that class, whatever the language. A report looks
the name up wherever it prints a class, through `Writer.class_name`.
"""

from collections.abc import Sequence

from discrim.analysis.results import Outcome
from discrim.base.messages import Translator
from discrim.data.tables.table import unused_name


def rest_names(outcome: Outcome, translator: Translator) -> dict[str, str]:
    """Return that class's label mapped to its name; or nothing, if no class needs a new name."""
    label = outcome.model.rest if outcome.predictions else None
    if label is None and outcome.request.versus_rest is not None:
        label = outcome.classes[-1]  # A comparison has no model to ask.
    return rest_name(label, outcome.classes, translator)


def rest_name(label: str | None, classes: Sequence[str], translator: Translator) -> dict[str, str]:
    """Return the same, given that class's `label` among the `classes`, or None for no such."""
    if label is None:
        return {}
    # The other class is the user's own, and may have this very word as its label.
    name = unused_name(translator("report.rest"), classes[:1])
    return {} if name == label else {label: name}
