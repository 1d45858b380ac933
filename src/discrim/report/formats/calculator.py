"""A sheet of live formulas: type a sample, and read its class under the linear rule."""

from typing import Any

import numpy as np

from discrim.base.messages import Translator
from discrim.data.tables.writing import write_cell
from discrim.model.model import Model

_MOST_COEFFICIENTS = 200_000
_CLASS, _LABELS, _POSTERIOR, _COST, _SCORE, _CONSTANT, _HEADER = 3, 5, 6, 7, 8, 9, 11
_INPUT, _CENTRE, _FIRST_CLASS = 1, 2, 3


def add_calculator(
    book: Any, model: Model, renamed: dict[str, str], translator: Translator
) -> None:
    """Scores are measured from the overall mean, which keeps their digits."""
    from xlsxwriter.utility import xl_range_abs as area
    from xlsxwriter.utility import xl_rowcol_to_cell as cell

    rule, moments = model.rule, model.rule.moments
    if (
        rule.degree != 1
        or not rule.probabilistic
        or not 0 < moments.means.size <= _MOST_COEFFICIENTS
    ):
        return
    if not set(moments.schema.columns) <= set(model.schema.columns):
        return  # A step has made new columns, which are not what a person would type.
    count, width = rule.n_classes, moments.width
    labels = [renamed.get(label, label) for label in moments.schema.classes]
    functions = rule.polynomial(moments.centre)
    assert functions is not None
    slopes, constants = functions.slopes, functions.constants.clip(-1e300)
    costs = 1 - np.eye(count) if rule.costs is None else rule.costs
    # The sheet opens on a worked sample, with each formula's value stored beside it.
    sample = np.array([float(f"{value:.9g}") for value in moments.means[0]])
    scores, posterior = (
        slopes @ (sample - moments.centre) + constants,
        rule.posterior(sample[None])[0],
    )
    first, last, cost_rows = _HEADER + 1, _HEADER + width, _HEADER + width + 3

    sheet = book.add_worksheet(translator("report.sheet_calculator"))
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    sheet.set_column(0, 0, 26)
    sheet.set_column(1, _FIRST_CLASS + count, 15)
    bold, head = (
        book.add_format({"bold": True}),
        book.add_format({"bold": True, "bottom": 1, "align": "right", "text_wrap": True}),
    )
    typed, answer = (
        book.add_format({"bg_color": "#FFF7D6", "border": 1}),
        book.add_format({"bold": True, "font_size": 14, "font_color": "#005A8D"}),
    )
    decimals = book.add_format({"num_format": "0.0000"})

    digits = book.add_format({"num_format": "0.0000E+00"})

    def across(row: int) -> str:
        return str(area(row, _FIRST_CLASS, row, _FIRST_CLASS + count - 1))

    def down(column: int, top: int = first, bottom: int = last) -> str:
        return str(area(top, column, bottom, column))

    def line(
        row: int,
        title: str | None,
        values: Any,
        style: Any = None,
        formulas: list[str] | None = None,
    ) -> None:
        write_cell(sheet, row, 0, title, bold if row < _HEADER else None)
        for at, value in enumerate(values):
            if formulas is None:
                write_cell(sheet, row, _FIRST_CLASS + at, value, style)
            else:
                sheet.write_formula(
                    row, _FIRST_CLASS + at, f'=IF({filled},{formulas[at]},"")', style, value
                )

    filled, places = f"COUNT({down(_INPUT)})={width}", range(_FIRST_CLASS, _FIRST_CLASS + count)
    write_cell(
        sheet,
        0,
        0,
        translator("report.calculator_title"),
        book.add_format({"bold": True, "font_size": 14}),
    )
    write_cell(sheet, 1, 0, translator("report.calculator_guide"))
    write_cell(sheet, _CLASS, 0, translator("report.col_predicted"), bold)
    best = (
        f"MAX({across(_SCORE)}),{across(_SCORE)}"
        if rule.costs is None
        else f"MIN({across(_COST)}),{across(_COST)}"
    )
    choice = f"INDEX({across(_LABELS)},MATCH({best},0))"
    if model.min_posterior:
        undecided = translator("report.note_undecided")
        choice = f'IF(MAX({across(_POSTERIOR)})<{model.min_posterior},"{undecided}",{choice})'
    sheet.write_formula(
        _CLASS,
        _INPUT,
        f'=IF({filled},{choice},"{translator("report.calculator_incomplete")}")',
        answer,
        labels[int(rule.block_classes(sample[None])[0])],
    )
    line(_LABELS, translator("report.col_class"), labels, head)
    top = f"MAX({across(_SCORE)})"
    line(
        _POSTERIOR,
        translator("report.col_posterior"),
        posterior.tolist(),
        decimals,
        [f"EXP({cell(_SCORE, at)}-{top})/SUMPRODUCT(EXP({across(_SCORE)}-{top}))" for at in places],
    )
    if rule.costs is not None:
        line(
            _COST,
            translator("report.col_expected_cost"),
            (posterior @ costs).tolist(),
            decimals,
            [f"SUMPRODUCT({across(_POSTERIOR)},{across(cost_rows + at)})" for at in range(count)],
        )
    line(
        _SCORE,
        translator("report.calculator_score"),
        scores.tolist(),
        decimals,
        [
            f"SUMPRODUCT({down(_INPUT)}-{down(_CENTRE)},{down(at)})+{cell(_CONSTANT, at)}"
            for at in places
        ],
    )
    line(_CONSTANT, translator("report.constant"), constants.tolist(), digits)
    for column, title in enumerate(
        [
            translator("report.col_variable"),
            translator("report.calculator_input"),
            translator("report.calculator_centre"),
            *labels,
        ]
    ):
        write_cell(sheet, _HEADER, column, title, head)
    for at, name in enumerate(moments.schema.columns):
        write_cell(sheet, first + at, _INPUT, float(sample[at]), typed)
        write_cell(sheet, first + at, _CENTRE, float(moments.centre[at]), digits)
        line(first + at, name, slopes[:, at].tolist(), digits)
    if rule.costs is not None:
        write_cell(sheet, cost_rows - 1, 0, translator("report.calculator_costs"), bold)
        for at, label in enumerate(labels):
            line(cost_rows + at, label, costs[:, at].tolist())
