import ast
import itertools
import re
import string

import pytest
from support import ROOT

from discrim.analysis.contenders import COMPARED_METHODS
from discrim.base.messages import (
    DiscrimError,
    Translator,
    catalog,
    flag_of,
    required_fields,
    sample_count,
)
from discrim.methods import METHODS
from discrim.report.build import _SECTIONS
from discrim.request.options import OPTIONS

SOURCE = ROOT / "src" / "discrim"
CATALOGS = [path.stem for path in (SOURCE / "base" / "messages").glob("*.toml")]
# The functions that take a message's code, and the catalog that each looks in.
PREFIXES = {
    "DiscrimError": "error.",
    "notice": "notice.",
    "say": "report.",
    "finding": "report.",
    "Message": "",
    "translator": "",
}


@pytest.mark.parametrize("name", CATALOGS)
def test_both_languages_have_the_same_fields_and_options(name):
    def parts(text):
        formats = string.Formatter().parse(text)
        printed = {field for _, field, spec, _ in formats if field and "|" not in spec}
        return printed, set(re.findall(r"\[\[.*?\]\]", text))

    for key, (english, chinese) in catalog(name).items():
        if "." in key:
            continue  # The languages may divide an entry differently. It is checked as a whole.
        assert parts(english) == parts(chinese), key
        assert len(english) < 40 or re.search("[\u4e00-\u9fff]", chinese), key


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1, "1 is one."),
        (1.0, "1.0 is one."),
        ("1", "1 is one."),
        (["a"], "a is one."),
        (0, "0 are several."),
        (1.5, "1.5 are several."),
        (["a", "b"], "a, b are several."),
        ("{x:a|b}", "{x:a|b} are several."),
    ],
)
def test_words_agree_with_a_number_or_a_list(value, expected):
    class Fixed(Translator):
        def template(self, key):
            return "{x} {x:is one|are several}." if key == "any" else super().template(key)

    assert Fixed()("any", x=value) == expected


def test_a_fractional_sample_size_is_explained():
    assert str(sample_count(1.0)) == "1 sample"
    assert str(sample_count(1200 + 1e-10)) == "1,200 samples"
    assert str(sample_count(2.71828)).startswith("the equivalent of 2.7 samples")


def test_a_notice_keeps_its_advice_apart_from_its_facts():
    notices = catalog("notice")
    for key, texts in notices.items():
        if key.endswith(".fact"):
            assert "[[" not in "".join(texts), key
        elif "." not in key and f"{key}.advice" not in notices:
            first_sentence = texts[0].split(". ")[0]
            assert "[[" in first_sentence or "[[" not in texts[0], key


def test_the_page_rewords_an_entry_in_the_same_parts():
    page = catalog("page")
    for name in ("error", "notice", "report"):
        for key in catalog(name):
            entry = key.partition(".")[0]
            assert (f"{name}_{key}" in page) == (f"{name}_{entry}" in page), key


def test_findings_leave_their_full_stop_and_all_advice_to_others():
    for key, (english, chinese) in catalog("report").items():
        if "_finding" in key:
            assert not english.endswith(".") and not chinese.endswith("。"), key
        if "_finding" in key or "_guide" in key:
            assert "[[" not in english, key


def test_every_option_that_a_message_names_exists(cli):
    flags = "".join(cli(each, "--help-all") for each in ("analyze", "compare", "serve", "export"))
    flags += "--counts --categorical"
    for name in CATALOGS:
        for option in re.findall(
            r"\[\[(\w+)", str(list(catalog(name).values())).replace("[['", "")
        ):
            assert re.search(rf"{flag_of(option)}\b", flags), option


def patterns(node):
    """The keys that an expression can be, as regular expressions."""
    if isinstance(node, ast.IfExp):
        return patterns(node.body) + patterns(node.orelse)
    if isinstance(node, ast.JoinedStr):
        parts = [
            patterns(getattr(each, "value", each))
            if isinstance(each, ast.FormattedValue)
            else patterns(each)
            for each in node.values
        ]
        return ["".join(each) for each in itertools.product(*parts)]
    return [re.escape(node.value)] if isinstance(node, ast.Constant) else [".+"]


def test_every_message_in_the_source_is_in_a_catalog():
    keys = "\n".join(f"{name}.{key}" for name in CATALOGS for key in catalog(name))
    source = [path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py")]
    for node in (node for text in source for node in ast.walk(ast.parse(text))):
        if isinstance(node, ast.Call) and node.args:
            called = getattr(node.func, "id", getattr(node.func, "attr", ""))
            for pattern in patterns(node.args[0]) if called in PREFIXES else ():
                assert re.search(f"(?m)^{PREFIXES[called]}{pattern}$", keys), ast.unparse(node)
    text = "".join(source)
    stems = [re.sub("^(expected|question|reading)_", "", key) for key in catalog("error")]
    assert [stem for stem in stems if stem not in text] == []


def test_a_message_cannot_be_made_without_its_fields():
    with pytest.raises(TypeError, match="label"):
        DiscrimError("class_singular_to_test", columns=["a"])


def given_fields(call, called):
    """The names of the fields that a call passes, or None if they cannot be read from it."""
    if called != "Message":
        names = {keyword.arg for keyword in call.keywords}
        return None if None in names else names
    if len(call.args) == 1:
        return set()
    keys = getattr(call.args[1], "keys", [None])
    return {key.value for key in keys} if all(isinstance(k, ast.Constant) for k in keys) else None


def test_every_message_in_the_source_is_given_its_fields():
    """Where a code or its fields are computed, `Message` checks them when it is made."""
    codes = [f"{name}.{key}" for name in CATALOGS for key in catalog(name)]
    lacking = []
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if not (isinstance(node, ast.Call) and node.args):
                continue
            called = getattr(node.func, "id", getattr(node.func, "attr", ""))
            if called not in PREFIXES or (given := given_fields(node, called)) is None:
                continue
            for pattern in set(patterns(node.args[0])) - {".+"}:
                matches = filter(re.compile(PREFIXES[called] + pattern).fullmatch, codes)
                if not any(required_fields(code) <= given for code in matches):
                    lacking.append(f"{path.name}: {ast.unparse(node)}")
    assert lacking == []


def test_no_message_takes_the_fields_of_another_whole():
    """They may not be the ones that it needs, and only some input would show it."""
    for path in SOURCE.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        assert not re.search(r"\b(DiscrimError|notice)\([^)]*\*\*[\w.]*\.fields", source), path


def test_the_page_needs_no_field_that_its_original_lacks():
    for name in ("error", "notice", "report"):
        for key in catalog(name):
            if "." not in key and f"{name}_{key}" in catalog("page"):
                assert required_fields(f"page.{name}_{key}") <= required_fields(f"{name}.{key}")


def test_whatever_is_registered_has_its_text():
    keys = [f"{name}.{option}" for option in OPTIONS for name in ("option", "help")]
    for name, option in OPTIONS.items():
        keys += [
            f"option.group_{option.group}",
            *(f"choice.{name}:{each}" for each in option.kind.choices),
        ]
        if option.kind.name not in (
            "choice",
            "text",
            "file",
            "column",
            "label",
        ):  # Those take anything.
            keys.append(f"error.expected_{option.kind.name}")
    keys += [f"{prefix}_{name}" for name in METHODS for prefix in ("report.method", "page.about")]
    keys += [f"report.contender_{name}" for name in COMPARED_METHODS]
    keys += [f"report.{prefix}_{name}" for name in _SECTIONS for prefix in ("section", "sheet")]
    source = "".join(path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.py"))
    keys += [f"report.stage_{stage}" for stage in re.findall(r'progress.begin\("(\w+)"', source)]
    assert [key for key in keys if key.split(".", 1)[1] not in catalog(key.split(".")[0])] == []
