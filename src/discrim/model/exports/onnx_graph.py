"""Translates a model's formulas into an ONNX graph.

A formula of some width becomes a tensor of shape (n_samples, width). docs/export.md lists the
graph's inputs, outputs and metadata.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from discrim.core.arrays import Floats, Labels
from discrim.core.formula import HUGE, Formula, Lines
from discrim.model.exports.computation import Computation
from discrim.version import __version__

# These versions are old enough for most runtimes in use.
_IR_VERSION = 8
_OPSET = 17
# The operators for machine learning, which are needed only to look up categories.
_ML_DOMAIN = "ai.onnx.ml"
_ML_OPSET = 2

# In single precision, whose largest number is 3e38, these take the places of `HUGE` and of the
# largest input, whose square must stay well below that.
_SINGLE_HUGE = 1e36
LARGEST_SINGLE_INPUT = 1e15

NUMBERS_INPUT = "X"
_CATEGORIES_INPUT = "categories"
_LABEL_OUTPUT = "label"

# The operations that work cell by cell, and are one ONNX operator each.
_OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "at_most": "LessOrEqual",
    "is_gap": "IsNaN",
    "absolute": "Abs",
    "sqrt": "Sqrt",
    "log": "Log",
    "exp": "Exp",
    "where": "Where",
}


def onnx_model(computation: Computation, outer: DTypeLike, inner: DTypeLike) -> ModelProto:
    """Return the ONNX model that gives each row's class, and its measures.

    The measures are the posteriors, or the squared distances of a rule that has none. `outer` is
    the type of the numbers that go in and out, and `inner` that of the arithmetic.
    """
    labels = _labels_and_no_class(computation, outer)
    measures_output = "probabilities" if computation.measure == "posterior" else "distances"

    graph = _GraphBuilder(list(computation.categories), outer, inner)
    class_index = graph.node("Cast", graph.tensor_of(computation.choice), to=TensorProto.INT64)
    label_column = graph.node("Gather", labels, class_index)
    graph.output(_LABEL_OUTPUT, graph.node("Reshape", label_column, np.array([-1])))
    graph.output(measures_output, graph.as_output(graph.tensor_of(computation.measures)))

    inputs = []
    opsets = [helper.make_opsetid("", _OPSET)]
    if computation.numbers:
        inputs.append(_declaration(NUMBERS_INPUT, outer, len(computation.numbers)))
    if computation.categories:
        inputs.append(_declaration(_CATEGORIES_INPUT, object, len(computation.categories)))
        opsets.append(helper.make_opsetid(_ML_DOMAIN, _ML_OPSET))
    outputs = [
        _declaration(_LABEL_OUTPUT, labels.dtype),
        _declaration(measures_output, outer, len(computation.labels)),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "discrim", inputs, outputs, graph.constants),
        opset_imports=opsets,
        ir_version=_IR_VERSION,
        producer_name="discrim",
        producer_version=__version__,
    )
    helper.set_model_props(model, _metadata(computation, labels))
    return model


def _labels_and_no_class(computation: Computation, float_type: DTypeLike) -> Labels:
    """Return the classes' labels and, last, one for a row that gets none: (n_classes + 1,).

    A tensor has no null, so that label is "", NaN, or an integer below zero and every class.
    """
    labels = computation.labels
    if isinstance(labels[0], str):
        return np.array([*labels, ""], object)
    if isinstance(labels[0], float):
        doubles = np.array([*labels, np.nan])
        narrowed = doubles.astype(float_type)
        # A label such as 0.1 would be another number in single precision.
        return narrowed if np.array_equal(narrowed, doubles, equal_nan=True) else doubles
    no_class = min(*map(int, labels), 0) - 1
    return np.array([*labels, no_class], np.int64)


def _declaration(name: str, dtype: DTypeLike, width: int | None = None) -> ValueInfoProto:
    """Return the declaration of an input or output of shape (n_samples, width) or (n_samples,)."""
    element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    shape: list[str | int] = ["rows"] if width is None else ["rows", width]
    return helper.make_tensor_value_info(name, element_type, shape)


def _metadata(computation: Computation, labels: Labels) -> dict[str, str]:
    """Return the names of the input columns and the classes as JSON, and the label for no class."""
    *classes, no_class = labels.tolist()
    lists = {
        NUMBERS_INPUT: list(computation.numbers),
        _CATEGORIES_INPUT: list(computation.categories),
        "classes": classes,
    }
    metadata = {key: json.dumps(names, ensure_ascii=False) for key, names in lists.items()}
    metadata["no_class"] = str(no_class)
    return metadata


class _GraphBuilder:
    """Collects the nodes and constants of a graph.

    ONNX knows a tensor by its name, so each method takes tensors as names, and returns the name of
    the one that it makes. `category_columns` names the columns of the input of categories,
    and `outer` and `inner` are as in `onnx_model`.
    """

    def __init__(self, category_columns: Sequence[str], outer: DTypeLike, inner: DTypeLike) -> None:
        self._outer = np.dtype(outer)
        self._inner = np.dtype(inner)
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._category_columns = category_columns
        self._tensors: dict[Formula, str] = {}

    def tensor_of(self, formula: Formula) -> str:
        """Return the tensor with a formula's value, and add its nodes if they are not there yet."""
        if formula not in self._tensors:
            operands = [self.tensor_of(operand) for operand in formula.operands]
            self._tensors[formula] = self._translate(formula, operands)
        return self._tensors[formula]

    def node(self, operator: str, *operands: ArrayLike, **attributes: Any) -> str:
        """Add a node and return its output. An operand that is no name becomes a constant."""
        inputs = [
            operand if isinstance(operand, str) else self._constant(operand) for operand in operands
        ]
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def output(self, name: str, tensor: str) -> None:
        """Give a tensor the name of one of the graph's outputs."""
        self.nodes.append(helper.make_node("Identity", [tensor], [name]))

    def as_output(self, tensor: str) -> str:
        """Return a tensor of numbers in the type that the graph gives."""
        if self._outer == self._inner:
            return tensor
        return self.node("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(self._outer))

    def _translate(self, formula: Formula, operands: Sequence[str]) -> str:
        """Add the nodes of a formula's last operation, given the tensors of its operands."""
        if formula.operation == "subtract" and formula.operands[1].operation == "constant":
            return self._less_remainders(self.node("Sub", *operands), formula.operands[1].data)
        if formula.operation in _OPERATORS:
            return self.node(_OPERATORS[formula.operation], *operands)
        match formula.operation:
            case "numbers":
                return (
                    NUMBERS_INPUT if self._outer == self._inner else self._as_float(NUMBERS_INPUT)
                )
            case "categories":
                column, values = formula.data
                return self._category_values(column, values)
            case "constant":
                return self._constant(formula.data)
            case "take":
                return self._take_columns(operands[0], formula.data)
            case "join":
                return self.node("Concat", *operands, axis=1) if len(operands) > 1 else operands[0]
            case "product":
                return self.node("MatMul", operands[0], formula.data)
            case "square":
                return self.node("Mul", operands[0], operands[0])
            case "sum":
                return self.node("ReduceSum", operands[0], [1])
            case "max":  # In this opset, ReduceMax takes its axes as an attribute.
                return self.node("ReduceMax", operands[0], axes=[1])
            case "indicator":
                return self._as_float(self.node("Equal", *operands))
            case "among":
                return self._is_among(operands[0], formula.data)
            case "first":
                return self._first_true(operands[0])
            case "lines":
                return self._piecewise_linear(operands[0], formula.data)
        raise NotImplementedError(f"No ONNX for the operation {formula.operation!r}")

    def _constant(self, values: ArrayLike) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(self._rounded(values), name))
        return name

    def _rounded(self, values: ArrayLike) -> NDArray[Any]:
        """Return constants as an array, with any floats in the type of the arithmetic."""
        array = np.array(values)
        if array.dtype.kind != "f" or self._inner == np.float64:
            return array
        in_range = np.where(np.abs(array) >= HUGE / 2, array / HUGE * _SINGLE_HUGE, array)
        with np.errstate(over="ignore"):
            return in_range.astype(self._inner)

    def _remainders(self, constants: Floats) -> Floats:
        """Return what rounding takes from each constant. One that is out of range has none."""
        return np.where(np.abs(constants) < _SINGLE_HUGE, constants - self._rounded(constants), 0.0)

    def _less_remainders(self, differences: str, constants: Floats) -> str:
        """Return differences from rounded constants as those from the constants themselves.

        The rounding of a mean near 1e5 would otherwise be large beside a spread near 1.
        """
        remainders = self._remainders(constants)
        return self.node("Sub", differences, remainders) if remainders.any() else differences

    def _as_float(self, tensor: str) -> str:
        return self.node("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(self._inner))

    def _take_columns(self, tensor: str, columns: ArrayLike) -> str:
        return self.node("Gather", tensor, np.asarray(columns, np.int64), axis=1)

    def _category_values(self, column: str, values: Mapping[str, float]) -> str:
        """Return the number that `values` gives each cell of a categorical column.

        A spelling that is not among them gets the finite marker `HUGE`.
        """
        cells = self._take_columns(_CATEGORIES_INPUT, [self._category_columns.index(column)])
        # LabelEncoder cannot give doubles in this opset, so it gives an index into them.
        indices = self.node(
            "LabelEncoder",
            cells,
            domain=_ML_DOMAIN,
            keys_strings=list(values),
            values_int64s=list(range(len(values))),
            default_int64=len(values),
        )
        return self.node("Gather", [*values.values(), HUGE], indices)

    def _is_among(self, tensor: str, values: Sequence[float]) -> str:
        """Return, for each cell, whether it equals one of the values."""
        tests = [self.node("Equal", tensor, value) for value in values]
        any_so_far = tests[0]
        for test in tests[1:]:
            any_so_far = self.node("Or", any_so_far, test)
        return any_so_far

    def _first_true(self, tests: str) -> str:
        """Return the index of each row's first true column, or the width if it has none."""
        # ArgMax gives the first of equal maxima, and a last column of ones catches the other rows.
        one_more_column = [0, 0, 0, 1]
        padded = self.node("Pad", self._as_float(tests), one_more_column, 1.0)
        return self._as_float(self.node("ArgMax", padded, axis=1))

    def _piecewise_linear(self, x: str, functions: Sequence[Lines]) -> str:
        """Return each column of `x` put through its own piecewise linear function.

        A binary search finds each cell's segment, in all columns at once. For that, the segments of
        every function are padded to the same power of two, and laid end to end in flat tables.
        """
        n_halvings = max(len(function.starts) - 1 for function in functions).bit_length()
        # Comparisons with NaN are false, so the search never ends in the padding.
        tables = np.full((3, len(functions), 1 << n_halvings), np.nan)
        for column, function in enumerate(functions):
            n_segments = len(function.starts)
            tables[:, column, :n_segments] = [function.starts, function.levels, function.slopes]
        starts, levels, slopes = (self._constant(table.ravel()) for table in tables)

        segment = self._constant(np.arange(len(functions)) << n_halvings)  # Each column's first.
        for power in reversed(range(n_halvings)):
            later_segment = self.node("Add", segment, 1 << power)
            later_start = self.node("Gather", starts, later_segment)
            is_reached = self.node("LessOrEqual", later_start, x)
            segment = self.node("Where", is_reached, later_segment, segment)

        start = self.node("Gather", starts, segment)
        level = self.node("Gather", levels, segment)
        slope = self.node("Gather", slopes, segment)
        run = self.node("Sub", x, start)
        remainders = self._remainders(tables[0].ravel())
        if remainders.any():
            run = self.node("Sub", run, self.node("Gather", remainders, segment))
        rise = self.node("Mul", slope, run)
        return self.node("Add", level, rise)
