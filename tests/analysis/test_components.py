"""Principal components as a paper reports them, and the rule in the variables before them."""

import re

import numpy as np
import pandas as pd
import pytest
from support import DATA, EXAMPLES, blob_table, close, read_json

import discrim
from discrim.base.messages import Translator
from discrim.report.build import for_reading
from discrim.report.document import Paragraph

FROM_R = read_json(DATA / "papers" / "pca_wine.json")


@pytest.fixture(scope="module")
def wine():
    table = pd.read_csv(EXAMPLES / "wine.csv")
    (target,) = set(table) - set(FROM_R["variables"])
    return table, discrim.analyze(table, target, pca=3, validate="none")


def matrix(table, column, n_columns):
    return table[column].to_numpy().reshape(-1, n_columns)


def test_the_tables_match_r(wine):
    table, result = wine
    tables = result.tables
    adequacy = tables["pca_adequacy"].row(0, named=True)
    bartlett = FROM_R["bartlett"]
    close([adequacy["kmo"], adequacy["chi2"]], [FROM_R["kmo"], bartlett["chisq"]])
    assert adequacy["df"] == bartlett["df"]
    close(np.log10(adequacy["p_value"]), bartlett["log10_p"])
    close(tables["pca_eigenvalues"]["eigenvalue"], FROM_R["total_variance"]["eigenvalue"])
    close(100 * tables["pca_eigenvalues"]["share"], FROM_R["total_variance"]["percent"])
    assert tables["pca_eigenvalues"]["kept"].sum() == tables["pca"].height == 3
    X = table[FROM_R["variables"]]
    close(matrix(tables["pca_correlation"], "correlation", 13), X.corr())

    loadings = tables["pca_loadings"]
    signs = np.sign(matrix(loadings, "loading", 3).sum(axis=0))  # R's sum to a positive number.
    for ours, theirs in (
        ("loading", "component_matrix"),
        ("eigenvector", "eigenvectors"),
        ("score_coefficient", "score_coefficients"),
    ):
        close(matrix(loadings, ours, 3) * signs, FROM_R[theirs])
    taken_by_the_rule = result._outcome.model.prepare(X.to_numpy(float)[:5])
    close(taken_by_the_rule * signs, FROM_R["first5_scores_eigenvalue_variance"])
    assert "scree" in result.figures()


def test_weights_count_as_rows():
    table = blob_table()
    counts = np.arange(len(table)) % 3 + 1
    options = {"pca": 2, "validate": "none"}
    weighted = discrim.analyze(table.assign(w=counts), "y", weights="w", **options)
    repeated = discrim.analyze(table.loc[table.index.repeat(counts)], "y", **options)
    close(weighted.tables["pca_adequacy"], repeated.tables["pca_adequacy"].to_numpy())


@pytest.mark.parametrize(("amount", "count"), [(0.36, 1), (0.37, 2), ("85%", 6), (1, 1), (2.0, 2)])
def test_a_share_keeps_the_fewest_components_that_reach_it(wine, amount, count):
    table, result = wine
    model = discrim.LinearDiscriminant(preprocessing={"pca": amount})
    model.fit(table[FROM_R["variables"]], result.predictions["predicted"])
    assert model.means_.shape[1] == count


@pytest.mark.parametrize("amount", [0, 1.5, "100%", "most", True])
def test_an_amount_that_is_neither_is_refused(amount):
    with pytest.raises(discrim.DiscrimError, match="proportion of the variance"):
        discrim.analyze(blob_table(), "y", pca=amount)


def test_a_singular_table_has_components_but_no_kmo():
    table = blob_table()
    result = discrim.analyze(table.assign(z=table.x0 - 2 * table.x1), "y", pca=5, validate="none")
    assert "pca_adequacy" not in result.tables and result.tables["pca"].height == 4
    text = " ".join(result.text(full=True).split())
    assert "has no inverse" in text and "Only 4 principal components" in text


def value_of(term, table):
    if term is None:
        return np.ones(len(table))
    factors = [term[:-1]] * 2 if term.endswith("²") else term.split("×")
    return np.prod([table[name] for name in factors], axis=0)


@pytest.mark.parametrize(
    "options",
    [
        {"pca": 3},
        {"pca": 3, "method": "quadratic"},
        {"pca": 0.85, "method": "fisher", "components": 1},
        {"pca": 3, "method": "fisher", "spread": "separate"},
        {"pca": 4, "select": 5, "stepwise": True, "f_enter": 8},
        {"pca": 3, "method": "pls", "components": 2},
        {"method": "pls", "components": 2},
    ],
    ids=str,
)
def test_the_original_functions_are_the_same_rule(options):
    table = blob_table(columns=6)
    table[["x0", "x1"]] = table[["x0", "x1"]] * [100, 0.01] + [1000, 3]
    result = discrim.analyze(table, "y", validate="none", **options)

    def evaluated(key, column, n_functions):
        functions = result.tables[key]
        terms = [value_of(term, table) for term in functions["variable"][::n_functions]]
        return np.transpose(terms) @ matrix(functions, column, n_functions)

    scores = evaluated("original_functions", "coefficient", 3)
    exact = result._outcome.model.scores(table[list(result._outcome.model.schema.columns)].values).T
    close(scores - scores[:, :1], exact - exact[:, :1], 1e-6)
    if "pca" in options:
        canonical = result.predictions.select("^score_.*$").to_numpy()
        close(evaluated("original_canonical", "raw", canonical.shape[1]), canonical)


def test_the_printed_equations_lead_from_the_measurements_to_the_scores():
    table = blob_table()
    result = discrim.analyze(table, "y", pca=3, method="fisher", validate="none")
    X = table.drop(columns="y")
    values = {f"X{at}": X[name] for at, name in enumerate(X, 1)}
    values |= {f"{name}s": (each - each.mean()) / each.std() for name, each in values.items()}
    n_scores = 0
    for section in for_reading(result._outcome, Translator()).sections:
        for block in section.blocks:
            if isinstance(block, Paragraph) and block.style == "equation":
                text = block.text.translate(str.maketrans("₁₂₃₄−*", "1234-s"))
                name, formula = text.split(" = ")
                values[name] = eval(re.sub(r"(\d)([XP])", r"\1*\2", formula), values)
                if name.startswith("Z"):
                    close(values[name], result.predictions[f"score_{name[1]}"], 0.02)
                    n_scores += 1
    assert n_scores == 4  # Two functions, in the components and in the variables.
    close([values[f"F{at}"].std() for at in (1, 2, 3)], 1, 1e-3)
