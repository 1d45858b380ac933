"""Shows a command's options in the signature and docstring of the function that takes them.

`analyze`, `compare` and `predict` take `**options`. What `help`, IPython and Jupyter show for them
is made here, on import, from the options' declarations and the command line's help. Tools that do
not run the code read `option_types`, which is generated from the same declarations.
"""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from discrim.base.messages import Translator, catalog
from discrim.core.options import Option
from discrim.request.options import COMMAND_OPTIONS, OPTIONS

Function = TypeVar("Function", bound=Callable[..., Any])

_ENGLISH = Translator("en")


def show_options(function: Function) -> Function:
    """Add the options of the command that `function` is named after to its signature and docstring.

    The line `{options}` in the docstring marks their place. The function itself is returned, with
    no wrapper, so it alone decides which options are accepted.
    """
    signature = inspect.signature(function)
    names = [
        name for name in COMMAND_OPTIONS[function.__name__] if name not in signature.parameters
    ]
    # None means "not given". A declared default could not stand here, since passing one to a
    # method that lacks the option is refused.
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names
    ]
    # `**options` stays at the end, for the synonyms.
    *named, other_options = signature.parameters.values()
    function.__signature__ = signature.replace(  # type: ignore[attr-defined]
        parameters=[*named, *keywords, other_options]
    )
    if function.__doc__ is not None:  # `python -OO` strips docstrings.
        template = inspect.cleandoc(function.__doc__)
        function.__doc__ = template.replace("{options}", _sections(names))
    return function


def _sections(names: Sequence[str]) -> str:
    """Return a docstring section for each group of these options, as in the command's help."""
    entries_by_group: dict[str | None, list[str]] = {}
    for name in names:
        option = OPTIONS[name]
        entries_by_group.setdefault(option.group, []).append(_entry(name, option))
    sections = []
    for group, entries in entries_by_group.items():
        heading = "Options: " + _text("option", f"group_{group}", fallback=str(group))
        sections.append("\n".join([heading, "-" * len(heading), *entries]))
    return "\n\n".join(sections)


def _entry(name: str, option: Option) -> str:
    """Return an option's numpydoc entry: its name, kind of value and default, and then its help."""
    kind = option.kind
    if kind.choices:
        values = "{" + ", ".join(map(repr, kind.choices)) + "}"
    else:
        values = _text("error", f"expected_{kind.name}", fallback=kind.name)
    default = "optional" if option.default is None else f"default={option.default!r}"
    description = textwrap.fill(
        _text("help", name, fallback=""),
        width=96,
        initial_indent="    ",
        subsequent_indent="    ",
        break_on_hyphens=False,
    )
    return f"{name} : {values}, {default}\n{description}"


def _text(catalog_name: str, key: str, fallback: str) -> str:
    """Return a catalog's English text for a key. A missing one must not break the import."""
    return _ENGLISH(f"{catalog_name}.{key}") if key in catalog(catalog_name) else fallback
