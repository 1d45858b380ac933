"""The workbook's calculator: type a sample, and live formulas classify it by the linear rule.

The sheet has one column for each class, from D on:

    row  A               B            C             D, E, …
    1    title
    2    guide
    4    Predicted       the class
    6    Class                                      labels
    7    Posterior                                  softmax of the scores
    8    Expected cost                              only if the rule has costs
    9    Score                                      (input − mean) · slopes + constant
    10   Constant                                   constants
    12   Variable        Your value   Overall mean  labels
    13…  each variable   input        mean          slopes

The cost matrix, if there is one, comes below the variables. Scores are measured from the overall
mean, so that they keep their digits when the variables lie far from zero.

The sheet opens on a worked sample. XlsxWriter does not evaluate formulas, so each is stored with
its value for that sample.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from xlsxwriter.format import Format
from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell
from xlsxwriter.workbook import Workbook

from discrim.base.messages import Translator
from discrim.core.arrays import Floats
from discrim.data.tables.writing import write_cell
from discrim.model.model import Model

# A rule with more classes × variables than this gets no calculator. It is a judgement of how
# large a sheet is still of use.
_MOST_COEFFICIENTS = 200_000
# Stands for the constant of −∞ that a class with a prior of zero has, which a cell cannot hold.
_LOWEST_CONSTANT = -1e300

# Rows and columns count from 0, as in XlsxWriter.
_TITLE_ROW = 0
_GUIDE_ROW = 1
_DECISION_ROW = 3
_LABEL_ROW = 5
_POSTERIOR_ROW = 6
_EXPECTED_COST_ROW = 7
_SCORE_ROW = 8
_CONSTANT_ROW = 9
_HEADER_ROW = 11
_FIRST_VARIABLE_ROW = 12

_TITLE_COLUMN = 0
_INPUT_COLUMN = 1
_CENTRE_COLUMN = 2
_FIRST_CLASS_COLUMN = 3


def add_calculator(
    book: Workbook, model: Model, class_names: Mapping[str, str], translator: Translator
) -> None:
    """Add the calculator sheet to the workbook, if the model can have one.

    `class_names` maps a class's label to the name that is shown for it, where the two differ.
    """
    if not _can_have_calculator(model):
        return
    calculator = _Calculator(book, model, class_names, translator)
    # From the top down, since the workbook flushes each row as the next one begins.
    calculator.write_title()
    calculator.write_decision()
    calculator.write_posteriors()
    calculator.write_expected_costs()
    calculator.write_scores()
    calculator.write_variables()
    calculator.write_cost_matrix()


def _can_have_calculator(model: Model) -> bool:
    """Return whether the rule is linear, gives posteriors, and is of a size for a sheet."""
    rule = model.rule
    if rule.degree != 1 or not rule.probabilistic:
        return False
    if model.reject:  # The sheet has no typicality, and would give a class that the model does not.
        return False
    if not 0 < rule.moments.means.size <= _MOST_COEFFICIENTS:
        return False
    # If a step has made new columns, they are not what a person would type.
    return set(rule.moments.schema.columns) <= set(model.schema.columns)


class _Calculator:
    """A new calculator sheet, with a method that writes each of its parts.

    Attributes
    ----------
    labels : list of str
        The classes as they are shown.
    slopes : ndarray of shape (n_classes, n_features)
    constants : ndarray of shape (n_classes,)
        The classification functions, for variables measured from the overall mean.
    sample : ndarray of shape (n_features,)
        The worked sample: the first class's mean, to nine digits.
    posterior : ndarray of shape (n_classes,)
        The worked sample's posterior probabilities.
    """

    def __init__(
        self, book: Workbook, model: Model, class_names: Mapping[str, str], translator: Translator
    ) -> None:
        self.rule = model.rule
        self.deciding_rule = model.deciding_rule
        self.tempering = model.tempering
        self.min_posterior = model.min_posterior
        self.translator = translator

        moments = self.rule.moments
        functions = self.rule.polynomial(moments.centre)
        assert functions is not None
        self.labels = [class_names.get(label, label) for label in moments.schema.classes]
        self.slopes = functions.slopes
        self.constants = functions.constants.clip(_LOWEST_CONSTANT)
        self.sample = np.array([float(f"{mean:.9g}") for mean in moments.means[0]])
        self.posterior = self.deciding_rule.posterior(self.sample[None])[0]

        self.class_columns = range(_FIRST_CLASS_COLUMN, _FIRST_CLASS_COLUMN + self.rule.n_classes)
        self.last_variable_row = _FIRST_VARIABLE_ROW + moments.width - 1
        # A blank row and a heading come between the variables and the costs.
        self.first_cost_row = self.last_variable_row + 3

        self.sheet = book.add_worksheet(translator("report.sheet_calculator"))
        self.sheet.hide_gridlines(2)  # On the screen and in print.
        self.sheet.fit_to_pages(1, 0)  # One page wide, and as long as it takes.
        self.sheet.set_column(_TITLE_COLUMN, _TITLE_COLUMN, 26)
        self.sheet.set_column(_INPUT_COLUMN, self.class_columns.stop, 15)

        self.title_style = book.add_format({"bold": True, "font_size": 14})
        self.bold_style = book.add_format({"bold": True})
        self.header_style = book.add_format(
            {"bold": True, "bottom": 1, "align": "right", "text_wrap": True}
        )
        self.input_style = book.add_format({"bg_color": "#FFF7D6", "border": 1})
        self.answer_style = book.add_format(
            {"bold": True, "font_size": 14, "font_color": "#005A8D"}
        )
        self.decimal_style = book.add_format({"num_format": "0.0000"})
        self.scientific_style = book.add_format({"num_format": "0.0000E+00"})

    def write_title(self) -> None:
        """Write the sheet's title, and the sentence that says how to use it."""
        self._write_label(_TITLE_ROW, "report.calculator_title", self.title_style)
        self._write_label(_GUIDE_ROW, "report.calculator_guide", None)

    def write_decision(self) -> None:
        """Write the predicted class: that of the highest score, or of the least expected cost."""
        if self.rule.costs is None:
            criteria = self._across_classes(_SCORE_ROW)
            best = f"MAX({criteria})"
        else:
            criteria = self._across_classes(_EXPECTED_COST_ROW)
            best = f"MIN({criteria})"
        predicted = self.labels[int(self.deciding_rule.block_classes(self.sample[None])[0])]
        decision = f"INDEX({self._across_classes(_LABEL_ROW)},MATCH({best},{criteria},0))"
        if self.min_posterior:
            is_doubtful = f"MAX({self._across_classes(_POSTERIOR_ROW)})<{self.min_posterior}"
            undecided = self.translator("report.note_undecided")
            decision = f'IF({is_doubtful},"{undecided}",{decision})'
            if self.posterior.max() < self.min_posterior:
                predicted = undecided
        formula = self._if_inputs_complete(
            decision, self.translator("report.calculator_incomplete")
        )

        self._write_label(_DECISION_ROW, "report.col_predicted", self.bold_style)
        self.sheet.write_formula(
            _DECISION_ROW, _INPUT_COLUMN, formula, self.answer_style, predicted
        )

    def write_posteriors(self) -> None:
        """Write the classes' labels and, under them, the softmax of the scores, as calibrated."""
        self._write_label(_LABEL_ROW, "report.col_class", self.bold_style)
        self._write_by_class(_LABEL_ROW, self.labels, self.header_style)

        scores = self._across_classes(_SCORE_ROW)
        highest = f"MAX({scores})"  # Subtracted from every score, so that EXP cannot overflow.

        def odds(cells: str) -> str:
            if self.tempering is None:
                return f"EXP({cells}-{highest})"
            return f"EXP({self.tempering.power}*({cells}-{highest}))"

        formulas = [
            f"{odds(xl_rowcol_to_cell(_SCORE_ROW, column))}/SUMPRODUCT({odds(scores)})"
            for column in self.class_columns
        ]
        if self.tempering is not None:
            kept = 1 - self.tempering.floor
            floored = zip(formulas, self.tempering.floors.tolist(), strict=True)
            formulas = [f"{kept}*{formula}+{floor}" for formula, floor in floored]
        self._write_label(_POSTERIOR_ROW, "report.col_posterior", self.bold_style)
        self._write_formulas(_POSTERIOR_ROW, formulas, self.posterior)

    def write_expected_costs(self) -> None:
        """Write the expected cost of predicting each class, if the rule has costs."""
        if self.rule.costs is None:
            return
        posteriors = self._across_classes(_POSTERIOR_ROW)
        formulas = [
            f"SUMPRODUCT({posteriors},{self._across_classes(self.first_cost_row + predicted)})"
            for predicted in range(self.rule.n_classes)
        ]
        self._write_label(_EXPECTED_COST_ROW, "report.col_expected_cost", self.bold_style)
        self._write_formulas(_EXPECTED_COST_ROW, formulas, self.posterior @ self.rule.costs)

    def write_scores(self) -> None:
        """Write each class's score and, under it, the constant of its function."""
        centred = f"{self._down_variables(_INPUT_COLUMN)}-{self._down_variables(_CENTRE_COLUMN)}"
        formulas = []
        for column in self.class_columns:
            constant = xl_rowcol_to_cell(_CONSTANT_ROW, column)
            formulas.append(f"SUMPRODUCT({centred},{self._down_variables(column)})+{constant}")
        scores = self.slopes @ (self.sample - self.rule.moments.centre) + self.constants
        self._write_label(_SCORE_ROW, "report.calculator_score", self.bold_style)
        self._write_formulas(_SCORE_ROW, formulas, scores)

        self._write_label(_CONSTANT_ROW, "report.constant", self.bold_style)
        self._write_by_class(_CONSTANT_ROW, self.constants.tolist(), self.scientific_style)

    def write_variables(self) -> None:
        """Write a row for each variable: its input cell, its overall mean, and its slopes."""
        headings = [
            self.translator("report.col_variable"),
            self.translator("report.calculator_input"),
            self.translator("report.calculator_centre"),
            *self.labels,
        ]
        for column, heading in enumerate(headings):
            write_cell(self.sheet, _HEADER_ROW, column, heading, self.header_style)

        moments = self.rule.moments
        for variable, name in enumerate(moments.schema.columns):
            row = _FIRST_VARIABLE_ROW + variable
            value = float(self.sample[variable])
            centre = float(moments.centre[variable])
            write_cell(self.sheet, row, _TITLE_COLUMN, name)
            write_cell(self.sheet, row, _INPUT_COLUMN, value, self.input_style)
            write_cell(self.sheet, row, _CENTRE_COLUMN, centre, self.scientific_style)
            self._write_by_class(row, self.slopes[:, variable].tolist(), self.scientific_style)

    def write_cost_matrix(self) -> None:
        """Write the costs, if there are any: predicted class down, and actual class across."""
        if self.rule.costs is None:
            return
        self._write_label(self.first_cost_row - 1, "report.calculator_costs", self.bold_style)
        for predicted, label in enumerate(self.labels):
            row = self.first_cost_row + predicted
            write_cell(self.sheet, row, _TITLE_COLUMN, label)
            self._write_by_class(row, self.rule.costs[:, predicted].tolist(), None)

    def _across_classes(self, row: int) -> str:
        """Return the address of a row's cells under the classes, such as $D$7:$F$7."""
        return str(xl_range_abs(row, self.class_columns[0], row, self.class_columns[-1]))

    def _down_variables(self, column: int) -> str:
        """Return the address of a column's cells beside the variables, such as $B$13:$B$16."""
        return str(xl_range_abs(_FIRST_VARIABLE_ROW, column, self.last_variable_row, column))

    def _if_inputs_complete(self, expression: str, otherwise: str = "") -> str:
        """Return a formula that shows the text `otherwise` until every input holds a number."""
        is_filled = f"COUNT({self._down_variables(_INPUT_COLUMN)})={self.rule.moments.width}"
        return f'=IF({is_filled},{expression},"{otherwise}")'

    def _write_label(self, row: int, key: str, style: Format | None) -> None:
        """Write the catalog's text for `key` at the start of a row."""
        write_cell(self.sheet, row, _TITLE_COLUMN, self.translator(key), style)

    def _write_by_class(self, row: int, values: Sequence[object], style: Format | None) -> None:
        """Write one fixed value under each class."""
        for column, value in zip(self.class_columns, values, strict=True):
            write_cell(self.sheet, row, column, value, style)

    def _write_formulas(self, row: int, formulas: Sequence[str], values: Floats) -> None:
        """Write one formula under each class, with its value for the worked sample."""
        cells = zip(self.class_columns, formulas, values.tolist(), strict=True)
        for column, formula, value in cells:
            self.sheet.write_formula(
                row, column, self._if_inputs_complete(formula), self.decimal_style, value
            )
