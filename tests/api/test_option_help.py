"""`help` and editors see the options of `analyze`, `compare` and `predict`."""

import inspect
import runpy

import pytest
from support import ROOT, blob_table

import discrim
from discrim.base.messages import Translator
from discrim.request.options import COMMAND_OPTIONS, OPTIONS


@pytest.mark.parametrize("command", COMMAND_OPTIONS)
def test_every_option_is_in_the_signature_and_the_docstring(command):
    function = getattr(discrim, command)
    parameters = inspect.signature(function).parameters
    lines = function.__doc__.splitlines()
    text = " ".join(function.__doc__.split())
    for name in COMMAND_OPTIONS[command]:
        (entry,) = [line for line in lines if line.startswith(f"{name} : ")]
        if name == "target" and command != "predict":
            continue
        option = OPTIONS[name]
        assert parameters[name].kind is inspect.Parameter.KEYWORD_ONLY
        assert Translator()(f"help.{name}") in text
        assert all(repr(word) in entry for word in option.kind.choices)
        assert option.default is None or entry.endswith(f"default={option.default!r}")
    assert not parameters.keys() & (OPTIONS.keys() - set(COMMAND_OPTIONS[command]))


def test_passing_the_signatures_defaults_changes_nothing():
    arguments = inspect.signature(discrim.analyze).bind(blob_table(), "y", method="quadratic")
    expected = discrim.analyze(*arguments.args, **arguments.kwargs).summary
    arguments.apply_defaults()
    assert discrim.analyze(*arguments.args, **arguments.kwargs).summary == expected


def test_synonyms_are_taken_and_unknown_options_are_refused():
    model = discrim.analyze(blob_table(), "y", n_components=1, cost="c0:c1=3").model
    assert model.n_components == 1
    assert model.costs is not None
    with pytest.raises(discrim.DiscrimError, match="stepwise"):
        discrim.analyze(blob_table(), "y", stepwize=True)


def test_the_types_for_editors_are_up_to_date():
    script = runpy.run_path(str(ROOT / "tools" / "write_option_types.py"))
    is_current = script["TARGET"].read_text(encoding="utf-8") == script["source"]()
    assert is_current, "The options have changed. Run: python tools/write_option_types.py"
