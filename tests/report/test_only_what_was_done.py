"""A report speaks of a step or a scheme if, and only if, it was part of the run."""

import random
import re

import numpy as np
import pytest
from support import blob_table

import discrim
from discrim.base.messages import Translator
from discrim.report.build import build
from discrim.report.document import Paragraph, TableBlock

METHODS = [
    {},
    {"method": "quadratic"},
    {"method": "fisher"},
    {"method": "distance"},
    {"method": "density"},
    {"method": "pls", "components": 1},
    {"method": "kernel-fisher", "gamma": 0.2, "ridge": 0.1},
    {"robust": True},
]
SCHEMES = [{"split": "part"}, {"validate": "holdout"}, {"validate": "none"}, {"folds": 3}]
EXTRAS = [
    {"pca": 0.9},
    {"select": 4},
    {"stepwise": True},
    {"transform": "ranks"},
    {"missing": "median"},
    {"order": "c1,c0,c2"},
]


def seeded_run(seed):
    """Return a table and options. Every method meets every scheme, with extras at random."""
    rng = random.Random(seed)
    options = METHODS[seed % len(METHODS)] | SCHEMES[seed // len(METHODS) % len(SCHEMES)]
    for extra in EXTRAS:
        if rng.random() < 0.4:
            options |= extra
    table = blob_table(90, 5, classes=3 if "order" in options else rng.choice([2, 3]), gap=1.5)
    if "missing" in options and rng.random() < 0.5:
        table.loc[:3, "x0"] = np.nan
    if "split" in options:
        table["part"] = np.where(table.index < 70, "train", "test")
    return table, options


def texts(result, lang):
    """Return everything that the report says, and its method paragraph alone."""
    said = []
    sections = build(result._outcome, Translator(lang)).sections
    for section in sections:
        said.append(section.title)
        for block in section.blocks:
            if isinstance(block, Paragraph):
                said.append("" if block.style == "code" else block.text)
                continue
            said += [block.caption, block.guide, block.finding]
            if isinstance(block, TableBlock):
                said += [*block.header, *(cell.text for row in block.rows for cell in row)]
    return "\n".join(said), sections[-1].blocks[0].text


@pytest.mark.parametrize("seed", range(32))
def test_nothing_else_is_mentioned(seed):
    table, options = seeded_run(seed)
    result = discrim.analyze(table, "y", **options)
    folds = "folds" in options
    if options.get("method") == "pls" and not folds:
        folds = None  # Its Q² has folds of its own, which the report may mention.
    two_class_fisher = options.get("method") == "fisher" and table.y.nunique() == 2
    was_done = {
        r"\bfolds?\b|每一折|各折|折交叉": folds,
        r"[Ss]tepwise|逐步": "stepwise" in options,
        r"[Ss]elect|chosen variables|筛选|已选变量|选用": bool(
            {"stepwise", "select"} & set(options)
        ),
        r"[Pp]rincipal|\bPC\d|主成分": "pca" in options,
        r"normal score|正态得分": "transform" in options,
        r"\bmedian|中位数": bool(table.x0.isna().any()),
        r"\bgrades?\b|等级": "order" in options,
        r"robust Mahalanobis|稳健": "robust" in options,
        r"midway|质心的中点": two_class_fisher,
        r"trained on|训练集含": "split" in options or options.get("validate") == "holdout",
        r"dummy|哑变量|permut|置换|detection|检出限": False,
    }
    for lang in ("en", "zh"):
        everything, paragraph = texts(result, lang)
        for words, done in was_done.items():
            if done:
                assert re.search(words, paragraph), (words, options)
            elif done is not None:
                assert not re.findall(f".*(?:{words}).*", everything), options
        assert not re.search(r"[−-] ?0\.0+(?!\d)", everything)
        assert not re.search(r"= [^;；]+[;；] ?[^;；]+ = ", paragraph)
    assert re.search(r"with 5 variables.*described by 5 variables", texts(result, "en")[0], re.S)


def test_the_paragraph_tells_what_was_done_to_the_cells():
    table = blob_table().assign(part=["train"] * 100 + ["test"] * 20)
    table.loc[[101, 102], "x0"] = np.nan
    table["x1"] = table.x1.abs().round(2).astype(str)
    table.loc[:2, "x1"] = "<0.05"
    _, paragraph = texts(discrim.analyze(table, "y", split="part"), "en")
    assert "half that limit" in paragraph and "x1 (3)" in paragraph
    assert "2 had missing values and were classified from the observed values" in paragraph
    everything, _ = texts(discrim.analyze(table, "y", split="part", missing="median"), "en")
    assert "replaced by the variable's median" in everything
    assert "from the observed values" not in everything


def test_a_category_is_not_said_to_grow():
    table = blob_table(300, classes=2)
    flipped = np.random.default_rng(0).random((2, 300)) < 0.15
    table["性别"] = np.where((table.y == "c0") ^ flipped[0], "女", "男")
    table["smokes"] = ((table.y == "c1") ^ flipped[1]).astype(int)
    table["site"] = np.take(["n", "s", "w"], np.arange(300) % 3)
    result = discrim.analyze(table, "y", positive="c0", categorical=["性别", "site"])
    everything, paragraph = texts(result, "zh")
    assert "性别为“女”（与“男”相比）" in everything and "smokes为“1”" in everything
    assert not re.search("(性别=女|smokes)[^，。]*增大", everything)
    assert (
        "判别变量 7 个。分类变量转换为哑变量后，共有 8 个" in everything
        and "以 7 个变量" in paragraph
    )


def test_a_given_number_of_components_gets_no_notice():
    notices = discrim.analyze(blob_table(), "y", pca=3)._outcome.notices
    assert not [each for each in notices if "pca" in each.code]
