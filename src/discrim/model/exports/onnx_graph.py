"""An ONNX graph, in double precision throughout."""

from __future__ import annotations

import json
from functools import reduce
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from discrim.core.formula import HUGE, Formula
from discrim.model.exports.computation import Computation
from discrim.version import __version__

# Old enough for most runtimes in use.
_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 2}, 8
_BY_CELL = {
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


def serialized(computation: Computation) -> bytes:
    graph, labels = _Graph(computation), _labels(computation)
    measures = "probabilities" if computation.measure == "posterior" else "distances"
    choice = graph.node("Cast", graph.of(computation.choice), to=TensorProto.INT64)
    chosen = graph.node("Reshape", graph.node("Gather", labels, choice), np.array([-1]))
    graph.nodes.append(helper.make_node("Identity", [chosen], ["label"]))
    graph.nodes.append(helper.make_node("Identity", [graph.of(computation.measures)], [measures]))
    numbers, categories = list(computation.numbers), list(computation.categories)
    inputs = [_rows("X", np.float64, len(numbers))] * bool(numbers)
    inputs += [_rows("categories", object, len(categories))] * bool(categories)
    outputs = [_rows("label", labels.dtype), _rows(measures, np.float64, len(labels) - 1)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "discrim", inputs, outputs, graph.constants),
        opset_imports=[
            helper.make_opsetid(*each) for each in _OPSETS.items() if categories or not each[0]
        ],
        ir_version=_IR_VERSION,
        producer_name="discrim",
        producer_version=__version__,
    )
    *classes, no_class = labels.tolist()
    about = {"X": numbers, "categories": categories, "classes": classes}
    texts = {key: json.dumps(value, ensure_ascii=False) for key, value in about.items()}
    helper.set_model_props(model, texts | {"no_class": str(no_class)})
    return bytes(model.SerializeToString())


def _labels(computation: Computation) -> np.ndarray[Any, Any]:
    """With one more, which is no class's, for the rows that get none."""
    labels: list[Any] = list(computation.labels)
    if isinstance(labels[0], str):
        return np.array([*labels, ""], object)
    if isinstance(labels[0], float):
        return np.array([*labels, np.nan])
    return np.array([*labels, min(*labels, 0) - 1], np.int64)


def _rows(name: str, dtype: Any, *width: int) -> ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, ["rows", *width])


class _Graph:
    """A tensor is known by its name."""

    def __init__(self, computation: Computation) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._known: dict[Formula, str] = {}
        self._text_columns = list(computation.categories)

    def of(self, formula: Formula) -> str:
        if formula not in self._known:
            operands = [self.of(each) for each in formula.operands]
            self._known[formula] = (
                self.node(_BY_CELL[formula.operation], *operands)
                if formula.operation in _BY_CELL
                else getattr(self, f"_{formula.operation}")(formula.data, *operands)
            )
        return self._known[formula]

    def node(self, operator: str, *operands: Any, **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _constant(self, values: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.array(values), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def _numbers(self, columns: list[str]) -> str:
        return "X"

    def _categories(self, data: tuple[str, dict[str, float]]) -> str:
        column, places = data
        found = self.node(
            "LabelEncoder",
            self._take([self._text_columns.index(column)], "categories"),
            domain="ai.onnx.ml",
            keys_strings=list(places),
            values_int64s=list(range(len(places))),
            default_int64=len(places),
        )
        return self.node("Gather", [*places.values(), HUGE], found)

    def _take(self, columns: Any, x: str) -> str:
        return self.node("Gather", x, np.asarray(columns, np.int64), axis=1)

    def _join(self, _: None, *parts: str) -> str:
        return self.node("Concat", *parts, axis=1) if parts[1:] else parts[0]

    def _product(self, matrix: Any, x: str) -> str:
        return self.node("MatMul", x, matrix)

    def _square(self, _: None, x: str) -> str:
        return self.node("Mul", x, x)

    def _sum(self, _: None, x: str) -> str:
        return self.node("ReduceSum", x, [1])

    def _max(self, _: None, x: str) -> str:
        return self.node("ReduceMax", x, axes=[1])

    def _double(self, x: str) -> str:
        return self.node("Cast", x, to=TensorProto.DOUBLE)

    def _indicator(self, _: None, x: str, values: str) -> str:
        return self._double(self.node("Equal", x, values))

    def _among(self, values: list[float], x: str) -> str:
        tests = [self.node("Equal", x, value) for value in values]
        return reduce(lambda either, other: self.node("Or", either, other), tests)

    def _first(self, _: None, tests: str) -> str:
        padded = self.node("Pad", self._double(tests), [0, 0, 0, 1], 1.0)
        return self._double(self.node("ArgMax", padded, axis=1))

    def _lines(self, lines: list[Any], x: str) -> str:
        """A binary search for each cell's piece, in all columns at once."""
        steps = max(len(each.starts) - 1 for each in lines).bit_length()
        tables = np.full((3, len(lines), 1 << steps), np.nan)  # No value is at least NaN.
        for at, each in enumerate(lines):
            tables[:, at, : len(each.starts)] = each.starts, each.levels, each.slopes
        starts, levels, slopes = (self._constant(table.ravel()) for table in tables)
        piece = self._constant(np.arange(len(lines)) << steps)
        for step in reversed(range(steps)):
            later = self.node("Add", piece, 1 << step)
            reached = self.node("LessOrEqual", self.node("Gather", starts, later), x)
            piece = self.node("Where", reached, later, piece)
        start, level, slope = (
            self.node("Gather", each, piece) for each in (starts, levels, slopes)
        )
        return self.node("Add", level, self.node("Mul", slope, self.node("Sub", x, start)))
