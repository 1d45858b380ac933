"""The paired tests, against R's pROC, binom.test and correctR."""

import numpy as np
from scipy.stats import rankdata
from support import DATA, close, read_json

from discrim.inference.paired import clustered_t, corrected_t, delong, holm, mcnemar
from discrim.validation.roc import placements_of

R = read_json(DATA / "expected" / "paired.json")


def placement_differences():
    positive = np.array(R["delong"]["truth"]) == 1
    ones = np.ones(len(positive))
    # Ranks, since posteriors that differ only in their fifteenth digit would count as tied.
    ranks = [rankdata(R["delong"][name]) for name in ("score_a", "score_b")]
    first, second = (placements_of(each, positive, ones) for each in ranks)
    return first - second, positive, ones


def test_delong_is_procs():
    result = delong(*placement_differences())
    expected = R["delong"]
    close(result.difference, expected["auc_a"] - expected["auc_b"])
    close([result.statistic, result.p_value], [expected["z"], expected["p"]])
    close([result.low, result.high], expected["diff_ci95"])


def test_mcnemar_is_the_exact_binomial_test():
    expected = R["mcnemar"]
    result = mcnemar(expected["only_a_right"], expected["only_b_right"], 104)
    close([result.difference, result.p_value], [7 / 104, expected["p_exact"]])
    assert mcnemar(0, 0, 10).p_value == mcnemar(3, 3, 10).p_value == 1
    close(mcnemar(0, 6, 10).p_value, 2 / 64)


def test_the_corrected_t_is_correctrs():
    expected = R["corrected_t"]
    differences = np.subtract(expected["accuracy_a"], expected["accuracy_b"])
    result = corrected_t(differences, expected["test_over_train"])
    figures = [result.difference, result.statistic, result.df, result.p_value]
    close(figures, [expected[name] for name in ("mean_diff", "t", "df", "p")])


def test_without_variation_only_no_difference_has_a_p_value():
    assert corrected_t(np.zeros(10), 1 / 9).p_value == 1
    assert np.isnan(corrected_t(np.full(10, 0.5), 1 / 9).p_value)


def test_copies_within_groups_add_nothing_to_the_clustered_test():
    differences = np.random.default_rng(0).choice([-1.0, 0, 1], 40)
    tests = [
        clustered_t(
            differences.repeat(copies),
            np.ones(40 * copies),
            np.arange(40).repeat(copies),
            np.zeros(40 * copies, int),
        )
        for copies in (1, 5)
    ]
    close(tests[0].statistic, differences.mean() / differences.std(ddof=1) * np.sqrt(40))
    close(tests[1].p_value, tests[0].p_value)


def test_holm_is_rs():
    adjusted = holm(np.array([0.01, 0.04, 0.03, 0.5]))
    close(adjusted, [0.04, 0.09, 0.09, 0.5])
