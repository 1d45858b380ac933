"""Classes that are grades on a scale, such as none, weak, moderate and strong."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from discrim.base.messages import DiscrimError
from discrim.core.labels import clean_label, find_label, label_text, match_labels, split_list
from discrim.data.classes import OTHER_CLASS, Classes
from discrim.data.column_scan import ColumnScan
from discrim.request.options import Request


def graded(classes: Classes, scan: ColumnScan, request: Request, column: str) -> Classes:
    """Return the classes in the order of their grades, or as they are if they have none.

    The order is that of the `order` option, or else the one that the class `column` declares.
    """
    order: list[str] | None
    if request.order:
        value_labels = scan.wanted.value_labels.get(column, {})
        order = _requested_order(request.order, classes, value_labels)
    else:
        order = _declared_order(scan.sources[0].table.orders.get(column, ()), classes)
    if order is None:
        return classes

    names = classes.names
    old_codes = [names.index(grade) for grade in order if grade in names]
    new_code_of = {old: new for new, old in enumerate(old_codes)}
    return replace(
        classes,
        values=classes.values[old_codes],
        codes={label: new_code_of.get(code, code) for label, code in classes.codes.items()},
        order=order,
        ungraded_names=names,
    )


def _requested_order(
    typed: Sequence[str], classes: Classes, value_labels: Mapping[str, str]
) -> list[str]:
    """Return the grades that the user listed, with each class spelt as it is in the analysis.

    The list must have every class once. It may also have labels that the `classes` option left out.
    """
    names = classes.names
    known = [label for label, code in classes.codes.items() if code >= 0 or code == OTHER_CLASS]
    items = []
    for text in typed:
        items += [text] if text in known else split_list(text)

    order = []
    for item in items:
        label = find_label(item if item in known else value_labels.get(item, item), known, "order")
        code = classes.codes[label]
        grade = names[code] if code >= 0 else label
        if grade in order:
            raise DiscrimError("repeated_grade", option="order", label=grade)
        order.append(grade)
    missing = [name for name in names if name not in order]
    if missing:
        raise DiscrimError("missing_label", option="order", classes=missing)
    return order


def _declared_order(categories: Sequence[object], classes: Classes) -> list[str] | None:
    """Return an ordered column's categories, or None unless each class is one of them.

    Under `versus_rest` the classes are not. A category that means "no class" is not a grade.
    """
    if classes.rest is not None:
        return None
    names = classes.names
    labels = [clean_label(label_text(category)) for category in categories]
    code_of = match_labels(labels, names)
    order = []
    for label in labels:
        if label in code_of:
            order.append(names[code_of[label]])
        elif classes.codes.get(label, OTHER_CLASS) == OTHER_CLASS:
            order.append(label)
    return list(dict.fromkeys(order)) if set(names) <= set(order) else None
