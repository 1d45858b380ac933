"""The user's own candidates in a comparison, as they are typed or given from Python.

Only their form is read here. `analysis.contenders` checks their methods and options.
"""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from discrim.base.messages import DiscrimError, flag_of
from discrim.core.options import ValueKind

# A name ends at the first colon, unless an option comes before it, as in "--cost a:b=4".
_NAMED = re.compile(r"(?P<name>(?:(?!--)[^:：])*)[:：](?P<options>.*)", re.DOTALL)


@dataclass(frozen=True)
class UsersCandidate:
    """A name, and either the options of `analyze` or a classifier in scikit-learn's manner."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)  # Unchecked, as they were given.
    classifier: Any = None
    named: bool = True  # False if the name is only the text that was typed.

    @property
    def definition(self) -> str:
        """Its options as they would be typed, or its classifier as Python shows it."""
        if self.classifier is not None:
            return " ".join(repr(self.classifier).split())
        words = []
        for name, values in self.options.items():
            for value in values if isinstance(values, list | tuple) else [values]:
                words += [flag_of(name)] if value is True else [flag_of(name), _quoted(str(value))]
        return " ".join(words)

    def __str__(self) -> str:
        return f"{self.name}: {self.definition}" if self.named else self.name


def _quoted(word: str) -> str:
    return shlex.quote(word) if re.search(r"""[\s'"\\]""", word) else word


def _typed_options(text: str) -> dict[str, Any]:
    """Return the options in a text such as "fisher --pca 4", whose first word may be a method.

    A flag has the value True, and an option that is repeated has a list.
    """
    words = shlex.split(text)
    if words and not words[0].startswith("--"):
        words.insert(0, "--method")
    given: dict[str, list[Any]] = {}
    while words:
        flag, has_value, value = words.pop(0).partition("=")
        if not flag.startswith("--"):
            raise ValueError(flag)
        values = given.setdefault(flag.removeprefix("--").replace("-", "_"), [])
        if has_value:
            values.append(value)
        elif words and not words[0].startswith("--"):
            values.append(words.pop(0))
        else:
            values.append(True)
    return {name: values[0] if len(values) == 1 else values for name, values in given.items()}


def _named(name: str, definition: Any) -> UsersCandidate:
    """Return the candidate that a text of options, a mapping of them or a classifier defines."""
    if not name:
        raise ValueError(name)
    if isinstance(definition, str):
        return UsersCandidate(name, _typed_options(definition))
    if isinstance(definition, Mapping):
        return UsersCandidate(name, dict(definition))
    is_instance = not isinstance(definition, type)
    if not (is_instance and hasattr(definition, "fit") and hasattr(definition, "predict")):
        raise DiscrimError("not_a_candidate", option="candidates", name=name)
    return UsersCandidate(name, classifier=definition)


def _listed(item: Any) -> UsersCandidate:
    """Return the candidate for "[NAME:] OPTIONS", or for a classifier, which goes by its type."""
    if not isinstance(item, str):
        return _named(type(item).__name__, item)
    if match := _NAMED.fullmatch(item):
        return _named(match["name"].strip(), match["options"])
    options = _typed_options(item)
    if not options:
        raise ValueError(item)
    is_bare_method = list(options) == ["method"]
    name = str(options["method"]) if is_bare_method else item.strip()
    return UsersCandidate(name, options, named=False)


def _candidates(value: Any) -> Sequence[UsersCandidate]:
    """Return the candidates in a mapping by name, in a list, or in one text."""
    if isinstance(value, Mapping):
        candidates = [_named(str(name), definition) for name, definition in value.items()]
    else:
        items = value if isinstance(value, list | tuple) else [value]
        candidates = [_listed(item) for item in items]
    names = [candidate.name for candidate in candidates]
    for name in names:
        if names.count(name) > 1:
            raise DiscrimError("candidate_twice", option="candidates", name=name)
    return tuple(candidates)


CANDIDATES = ValueKind("candidates", '"[NAME:] OPTIONS"', _candidates, repeatable=True)
