"""`analyze`, `compare` and `predict`, which do from Python what the commands of those names do."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from discrim.analysis import analyze as _analyze
from discrim.analysis import compare as _compare
from discrim.analysis import predict as _predict
from discrim.analysis.results import Comparison, Outcome
from discrim.analysis.summary import Summary
from discrim.api.option_help import show_options
from discrim.api.option_types import AnalyzeOptions, CompareOptions, PredictOptions
from discrim.base.files import PathLike
from discrim.base.messages import (
    Message,
    Translator,
    warn,
)
from discrim.model.file import read_model
from discrim.report import outputs
from discrim.report.build import build
from discrim.report.formats.json import tables_of
from discrim.report.formats.terminal import as_text
from discrim.request.options import Request
from discrim.validation.metrics import Metrics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# `model_files` is imported where it is used, since it brings in scikit-learn, which is slow to
# import and which an analysis does not need.


class Result:
    """What `analyze`, `compare` or `predict` found.

    Print it for a summary, display it in a notebook for the report, or `save` the report. It holds
    its own data, unless the file was so large that it was streamed, and it can be pickled.

    Attributes
    ----------
    summary : Summary
        The headline figures, such as `accuracy`.
    metrics : mapping from str to Metrics
        The confusion matrix and the measures made from it, for "training" and "held_out".
    tables : dict from str to polars.DataFrame
        Every table of the report.
    predictions : polars.DataFrame
        Every input row with its results.
    model : a fitted discrim classifier
        The model that was validated, with its steps.
    notices : list of Message
        What the analysis decided or found that you should know.
    skipped : mapping from str to Message
        Why a table is absent.
    full_report_options : dict from str to dict
        For each row of a comparison, the options of `analyze` that repeat it.

    Examples
    --------
    >>> import discrim
    >>> data = {"x": [1, 2, 4, 7, 8, 9.5], "kind": ["a", "a", "a", "b", "b", "b"]}
    >>> result = discrim.analyze(data, target="kind")
    >>> result.summary.validation, result.metrics["held_out"].accuracy
    ('loo', 1.0)
    >>> result.tables["univariate"]["variable"].to_list()
    ['x']
    >>> result.model.predict([[3.0]]).tolist()
    ['a']
    """

    def __init__(self, outcome: Outcome, translator: Translator) -> None:
        self._outcome = outcome
        self._translator = translator
        warn(outcome.notices)

    @property
    def summary(self) -> Summary:
        """The headline figures. `accuracy` is that of held-out rows, or None if there were none."""
        return self._outcome.summary

    @property
    def metrics(self) -> Mapping[str, Metrics]:
        """The measures of the "training" and the "held_out" rows, for those that were measured.

        Beside given test rows there may also be "cross_validated", for the training rows, and
        "test_2" and so on, for the test tables after the first.
        """
        return self._outcome.metrics

    @property
    def notices(self) -> list[Message]:
        """What the analysis decided or found. Each was also issued as a `DiscrimWarning`."""
        return list(self._outcome.notices)

    @property
    def full_report_options(self) -> dict[str, dict[str, Any]]:
        """For each row of a comparison, the options of `analyze` that repeat it on the same folds.

        scikit-learn's classifiers have none. Nor has a candidate whose fewer columns would show
        other copies or groups, and so give other folds. Other results have no rows. A `test`
        that was a data frame is only named there, and must be given again.
        """
        if not isinstance(self._outcome, Comparison):
            return {}
        return {name: dict(options) for name, options in self._outcome.full_reports.items()}

    @property
    def skipped(self) -> Mapping[str, Message]:
        """For the key of each table that the data could not support, the reason."""
        return self._outcome.skipped

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table at full precision, under keys that are the same in both languages.

        docs/library.md lists the keys, and what one row of each table is. Tables by class and
        variable are in long form. `low` and `high` are 95% limits. These columns need explaining:

        columns
            `role` is "class", "predictor", "identifier", "group", "weight", "split" or "unused",
            and `reason` is a code such as "row_numbers". `predict` does not give this table.
        cohorts
            A measurement has a `mean` and `sd`. The class, a category and a variable with two
            values have a `count` and `share` for each `level`. `n` counts the rows that have a
            value, and `missing` the others. Beyond 200 variables, only the rule's are listed.
        structure
            `used` is false for a variable that selection left out. `largest` marks the function
            with which a variable correlates most.
        pca_adequacy
            `kmo`, and Bartlett's test of sphericity as `chi2`, `df` and `p_value`.
        pca_loadings
            For the eigenvalue λ and the unit `eigenvector` v, whose largest element is positive,
            `loading` is v√λ and `score_coefficient` is v/√λ.
        original_functions, original_canonical
            The functions in the variables as they entered PCA, so after any transform. The former
            is given for PLS too. Fisher's nearest centroid is the class with the greatest of them.
        importance
            `vip` is an OPLS model's predictive VIP, and `orthogonal_vip` that of its orthogonal
            loadings, weighted by R²X. `fold_share` is the share of folds that selected a variable.
        pls_scores, pls_ellipse, pls_loadings, permutation_test
            `t2` is Hotelling's T², and `t2_limit` its 95% limit. `covariance` and `correlation`
            are the S-plot's axes. `intercept` is that of the permutation plot's line.
        metrics
            Graded classes add the metrics "within_one", "kappa_linear" and "kappa_quadratic".
        roc
            `auc` is the area to quote. `pooled_auc` is that of the pooled scores, with DeLong's
            own limits in `pooled_low` and `pooled_high`. `cutoffs_from` names the set of rows on
            which the cut-offs were chosen: for test rows, that is the training set.
        predictor_cutoffs
            `criterion` is "rule", "youden" or "least_cost". Rows on the given `side` of the `value`
            are positive. A quadratic rule may have two boundaries.
        casewise
            Columns that begin with `validated_` are worked out without the row.
        plausible_sets
            The sets' `coverage` and mean `size` among the `observations` of each true `class`,
            beside the `nominal` coverage. They are measured on the test rows, if there are any.
        gap_patterns
            The `missing` variables, the number of `rows` that lack them, the number of `variables`
            left, and the cross-validated `accuracy` with those. The table `unlabelled` repeats
            that figure as `gap_accuracy`.
        unlabelled_classes
            Each class's `rank`, squared `distance`, `posterior` and `typicality`. The last is by
            Hotelling's F, unless the covariance is singular.
        comparison
            `recommended` marks the automatic choice. `tuned` has the settings that a scikit-learn
            method chose on all the training rows.
        paired
            `difference` is the `first` method's accuracy less the `second`'s. `test` is "mcnemar",
            "clustered_t" or "corrected_t", and `p_holm` is the `p_value` adjusted for the number of
            pairs. `only_first` and `only_second` count the rows that just one method gets right.
            Columns that begin with `auc_` compare the AUCs, by "delong" or "clustered_t".
        """
        return tables_of(self._outcome)

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """Every input row, with its predicted class and its other results in further columns.

        For a file too large for memory, use `save_predictions`. A comparison has no predictions.
        """
        return pl.concat(self._outcome.required_predictions.frames(self._translator))

    @cached_property
    def model(self) -> Any:
        """The fitted scikit-learn estimator, with every step. It takes the table's own columns.

        Its class is that of the method, such as `LinearDiscriminant`. A comparison has no model.
        """
        from discrim.api.model_files import estimator_of

        return estimator_of(self._outcome.model)

    def figures(self, lang: str | None = None) -> dict[str, Figure]:
        """Draw the report's charts.

        Parameters
        ----------
        lang : {"en", "zh"}, default=None
            The language of the labels. None keeps that of the analysis.

        Returns
        -------
        dict from str to matplotlib.figure.Figure
            The charts, under keys such as "scores", "confusion" and "roc". A wide table adds
            "importance" or, for spectra, "curves" and "profile". PLS-DA and OPLS-DA add
            "pls_scores", "pls_loadings" and, where they apply, "s_plot" and "permutations".
        """
        document = build(self._outcome, self._translator_for(lang))
        return {chart.key: chart.draw() for chart in document.charts()}

    def text(self, lang: str | None = None, full: bool = False) -> str:
        """Return the report as plain text, as the command line prints it.

        Parameters
        ----------
        lang : {"en", "zh"}, default=None
            The language. None keeps that of the analysis.
        full : bool, default=False
            Whether to give every table, and not only the summary.

        Returns
        -------
        str
        """
        return as_text(self._outcome, self._translator_for(lang), full)

    def save(self, path: PathLike, lang: str | None = None) -> None:
        """Write the report. To save the model instead, pass `result.model` to `discrim.save`.

        Parameters
        ----------
        path : str or path-like
            The file to write. Its ending chooses the format: .html, .docx, .xlsx or .json.
        lang : {"en", "zh"}, default=None
            The language. None keeps that of the analysis.
        """
        outputs.save(self._outcome, self._translator_for(lang), [path])

    def save_predictions(self, path: PathLike, lang: str | None = None) -> None:
        """Write every input row with its results, as in `predictions`.

        Parameters
        ----------
        path : str or path-like
            The file to write. Its ending chooses the format: .csv, .tsv, .xlsx or .parquet.
        lang : {"en", "zh"}, default=None
            The language of any text for a reader. None keeps that of the analysis.
        """
        outputs.save(self._outcome, self._translator_for(lang), predictions=path)

    def _translator_for(self, lang: str | None) -> Translator:
        return self._translator if lang is None else Translator.for_language(lang)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        """Return the report as HTML, which a notebook displays."""
        from discrim.report.formats.html import as_html

        return as_html(self._outcome, self._translator, "notebook")


@show_options
def analyze(
    data: Any = None,
    target: str | int | None = None,
    *,
    lang: str | None = None,
    **options: Unpack[AnalyzeOptions],
) -> Result:
    """Fit, validate and test a rule on a table, and classify its rows that have no class.

    Parameters
    ----------
    data : path, data frame or mapping of columns, default=None
        A file, a folder of files, or a pandas or polars frame. With the option `parameters`, it
        holds the samples to classify, or is left out.
    target : str or int, default=None
        The name of the column that holds the classes or, with `no_header`, its position from 1.
    lang : {"en", "zh"}, default=None
        The language of the report. None takes the locale's.
    **options
        The options of the command `discrim analyze`, with underscores for hyphens. They are listed
        below. None leaves an option at its default, and one that cannot be used is refused.

    Returns
    -------
    Result
        The report, with its tables, the predictions and the fitted model.

    Raises
    ------
    DiscrimError
        If the table or the options cannot be used. The message names the cause.

    Examples
    --------
    >>> import discrim
    >>> data = {"x": [1, 2, 4, 7, 8, 9.5, 3], "kind": ["a", "a", "a", "b", "b", "b", None]}
    >>> result = discrim.analyze(data, target="kind")
    >>> result.summary.accuracy, result.predictions["predicted"][-1]
    (1.0, 'a')

    {options}
    """
    translator = Translator.for_language(lang)
    request = Request.of({"target": target, **options}, "analyze")
    return Result(_analyze.analyze(data, request), translator)


@show_options
def compare(
    data: Any,
    target: str | int | None = None,
    *,
    lang: str | None = None,
    **options: Unpack[CompareOptions],
) -> Result:
    """Validate every method, or your own `candidates`, on the same folds of a table.

    Parameters
    ----------
    data : path, data frame or mapping of columns
        A file, a folder of files, or a pandas or polars frame.
    target : str or int, default=None
        The name of the column that holds the classes or, with `no_header`, its position from 1.
    lang : {"en", "zh"}, default=None
        The language of the report. None takes the locale's.
    **options
        The options of the command `discrim compare`, with underscores for hyphens. They are listed
        below. None leaves an option at its default, and one that cannot be used is refused.

    Returns
    -------
    Result
        `tables["comparison"]` has a row for each method, and `tables["paired"]` tests each pair's
        difference. `summary` is about the method recommended, or else your first candidate. The
        result has no model and no predictions.

    Raises
    ------
    DiscrimError
        If the table or the options cannot be used. The message names the cause.

    {options}
    """
    translator = Translator.for_language(lang)
    request = Request.of({"target": target, **options}, "compare")
    return Result(_compare.compare(data, request), translator)


@show_options
def predict(
    model: Any, data: Any, *, lang: str | None = None, **options: Unpack[PredictOptions]
) -> Result:
    """Classify the rows of a table with a model that is already fitted.

    Parameters
    ----------
    model : path or a fitted discrim classifier
        A model file, or an estimator such as `Result.model`.
    data : path, data frame or mapping of columns
        A file, a folder of files, or a pandas or polars frame, with the columns that the model
        uses. If it also has the class column, its labelled rows measure the model.
    lang : {"en", "zh"}, default=None
        The language of the report. None takes the locale's.
    **options
        The options of the command `discrim predict`, with underscores for hyphens. They are listed
        below. None leaves an option at its default, and one that cannot be used is refused.

    Returns
    -------
    Result
        `predictions` has each row with its class.

    Raises
    ------
    DiscrimError
        If the model, the table or the options cannot be used. The message names the cause.

    Examples
    --------
    >>> import discrim
    >>> data = {"x": [1, 2, 4, 7, 8, 9.5], "kind": ["a", "a", "a", "b", "b", "b"]}
    >>> model = discrim.analyze(data, target="kind").model
    >>> discrim.predict(model, {"x": [3, 8]}).predictions["predicted"].to_list()
    ['a', 'b']

    {options}
    """
    translator = Translator.for_language(lang)
    request = Request.of(options, "predict")
    if isinstance(model, str | os.PathLike):
        fitted = read_model(model)
    else:
        from discrim.api.model_files import model_of

        fitted = model_of(model)
    return Result(_predict.predict(fitted, data, request), translator)
