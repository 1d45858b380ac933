"""A report's first sentence gives the one accuracy to expect on new samples."""

import re

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES

import discrim


def table(n_rows=90, seed=0):
    rng = np.random.default_rng(seed)
    codes = (np.arange(n_rows) % 3 == 0).astype(int)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 2)) + codes[:, None], columns=["a", "b"])
    return frame.assign(y=codes, subject=[f"s{row // 3}" for row in range(n_rows)])


def opening(result, lang):
    """Return the summary's text on one line."""
    return " ".join(re.split("==.*==", result.text(lang=lang))[1].split())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"exclude": "subject", "independent_rows": True}, "of new samples to be"),
        ({"validate": "holdout", "independent_rows": True}, "of new samples to be"),
        ({"groups": "subject"}, "from a new subject"),
        ({"test": table(seed=1), "independent_rows": True}, "like those in the test set"),
        (
            {"test": [table(seed=1), table(seed=2)], "independent_rows": True},
            "like those in Test set 1",
        ),
        ({"priors": {0: 0.1, 1: 0.9}}, "if the classes are as common as in these data"),
    ],
)
def test_it_has_the_held_out_accuracy_and_no_other_figure(options, words):
    result = discrim.analyze(table(), "y", **options)
    english = opening(result, "en").split(". ")[0]
    assert words in english
    for sentence in (english, opening(result, "zh").split("。")[0]):
        assert re.findall(r"[\d.]+%", sentence) == [f"{result.summary.accuracy:.1%}"]


def test_a_second_accuracy_comes_with_the_samples_that_it_is_for():
    result = discrim.analyze(EXAMPLES / "sonar.csv", "Class")
    text = opening(result, "en")
    assert text.startswith(
        f"Expect about {result.summary.accuracy:.1%} of new samples from the same"
    )
    # The notice with that accuracy comes before all the other figures, and alone gives it.
    second = f"{result.summary.new_group_accuracy:.1%}"
    assert text.count(second) == 1
    assert text.index(second) < text.index("The classification rule was built")


def test_without_validation_it_says_that_the_accuracy_is_unknown():
    first = opening(discrim.analyze(table(), "y", validate="none"), "en").split(". ")[0]
    assert "unknown" in first and "%" not in first
