"""OPLS-DA and PLS-DA against ropls, and OPLS-DA for several classes against its definition."""

import numpy as np
import pandas as pd
import pytest
from support import DATA, EXAMPLES, blob_table, blobs, close, read_json, reference

import discrim
from discrim import OPLSDiscriminant, PLSDiscriminant
from discrim.core.rows import Batch
from discrim.methods.pls.refits import CentredTable, Refits, held_out_by

ROPLS = read_json(DATA / "papers" / "opls_sonar.json")
both_scalings = pytest.mark.parametrize("scaling", ["unit", "pareto"])


def close_but_for_sign(ours, theirs):
    ours = np.asarray(ours)[: len(theirs)]
    close(ours * np.sign((ours * theirs).sum(axis=0)), theirs, 1e-7)


def sonar_tables(**options):
    target = reference("sonar")[0]["class_column"]
    return discrim.analyze(EXAMPLES / "sonar.csv", target, validate="none", **options).tables


@both_scalings
def test_opls_matches_ropls(scaling):
    _, X, y = reference("sonar")
    theirs = ROPLS[scaling]["opls"]
    model = OPLSDiscriminant(2, scaling).fit(X, y)
    scores = model.transform(X)
    close(scores[:12, 0], theirs["t_pred"], 1e-7)
    close_but_for_sign(scores[:, 1:], theirs["t_ortho"])
    close(model.loadings_[:, 0], theirs["p_pred"], 1e-7)
    close(model.vip_, theirs["vip_pred"], 1e-7)
    close(model.orthogonal_vip_, theirs["vip_ortho"], 1e-7)
    line = np.polyfit(scores[:, 0], y == "R", 1)
    close(np.polyval(line, scores[:12, 0]), theirs["y_fitted"], 1e-7)

    tables = sonar_tables(method="opls", orthogonal=2, scaling=scaling)
    derived = ROPLS[scaling]["derived"]
    close(tables["pls"]["r2x"], np.cumsum(theirs["R2X"]), 1e-7)
    close(tables["pls"]["r2y"], np.cumsum(theirs["R2Y_steps"]), 1e-7)
    close(tables["pls_loadings"].filter(component=1)["covariance"], derived["splot_cov"], 1e-7)
    close(tables["pls_loadings"].filter(component=1)["correlation"], derived["splot_cor"], 1e-7)
    close(tables["pls_scores"]["t2"].sqrt()[:12], derived["score_distance"], 1e-7)
    close(tables["pls_ellipse"]["t2_limit"], derived["ellipse_T2_95"], 1e-7)


@both_scalings
def test_pls_matches_ropls(scaling):
    _, X, y = reference("sonar")
    theirs = ROPLS[scaling]["plsda"]
    model = PLSDiscriminant(3, scaling=scaling).fit(X, y)
    close_but_for_sign(model.transform(X), theirs["scores"])
    close(model.vip_, theirs["vip"], 1e-7)
    close([model.r2x_, model.r2_], [sum(theirs["R2X"]), sum(theirs["R2Y_steps"])], 1e-7)


@both_scalings
def test_q2_on_ropls_folds_scales_inside_them(scaling):
    _, X, y = reference("sonar")
    batch = Batch(X.to_numpy(), (y == "R").to_numpy(np.intp))
    folds = held_out_by(np.arange(len(X)) % 7)
    q2 = Refits.of(CentredTable.of(batch.X, 0), batch, 2, folds, scaling, 3).q2()
    close(q2[-1], ROPLS[scaling]["derived"]["Q2_scaled_inside_folds"], 1e-7)


@pytest.mark.parametrize("scaling", ["unit", "pareto", "none"])
@pytest.mark.parametrize("shape", [(120, 9), (40, 90)], ids=str)
def test_several_classes_keep_plss_rule_and_set_the_unrelated_variation_apart(shape, scaling):
    X, y = blobs(*shape, 4, gap=0.4)
    model = OPLSDiscriminant(2, scaling).fit(X, y)
    pls = PLSDiscriminant(5, scaling=scaling).fit(X, y)
    close(model.predict_proba(X), pls.predict_proba(X), 1e-6)
    close([model.r2x_, model.r2_, model.q2_], [pls.r2x_, pls.r2_, pls.q2_])
    scores = model.transform(X)
    close(np.corrcoef(scores.T), np.eye(5))
    close(pd.DataFrame(scores[:, 3:]).groupby(y).mean(), 0)
    on_predictive = discrim.LinearDiscriminant().fit(scores[:, :3], y)
    close(model.predict_proba(X), on_predictive.predict_proba(scores[:, :3]), 1e-5)
    close(OPLSDiscriminant(1, scaling).fit(X, y).transform(X)[:, 3], scores[:, 3])
    close(np.square(model.vip_).mean(), 1)


def test_the_number_of_orthogonal_components_is_chosen_or_refused():
    X, y = blobs(80, 6, 2, gap=3)
    assert OPLSDiscriminant().fit(X, y).n_orthogonal_ == 1
    assert OPLSDiscriminant(0).fit(X, y).transform(X).shape == (80, 1)
    assert OPLSDiscriminant().fit(*blobs(120, 2, 5)).n_predictive_ == 2
    with pytest.raises(discrim.DiscrimError, match="at most 5"):
        OPLSDiscriminant(6).fit(X, y)


@pytest.mark.parametrize(
    ("classes", "options", "charts"),
    [
        (2, {"method": "opls"}, {"pls_loadings", "s_plot"}),
        (2, {"method": "opls", "orthogonal": 0}, {"s_plot"}),
        (3, {"method": "opls", "select": 5}, {"pls_loadings"}),
        (2, {"method": "pls", "components": 2}, {"pls_loadings"}),
    ],
)
def test_the_report_has_the_papers_charts(classes, options, charts):
    result = discrim.analyze(blob_table(60, 8, classes), "y", permutations=3, folds=3, **options)
    figures = result.figures()
    drawn = set(figures) & {"pls_scores", "pls_loadings", "s_plot", "permutations"}
    assert drawn == {"pls_scores", "permutations", *charts}
    assert all(figures[key].axes for key in drawn)
