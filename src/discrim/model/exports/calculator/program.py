"""The calculator's writer of formulas: a graph as JSON, which `assets/program.js` evaluates."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from discrim.core.formula import Formula, Lines
from discrim.core.whitening import DenseMetric, LowRankMetric

Json = dict[str, Any]


def program_of(outputs: Mapping[str, Formula]) -> Json:
    """Return the formulas as data.

    Returns
    -------
    dict
        "nodes" has each formula once, with its operands as indices into that list, and "outputs"
        has the index of each named one. A node's "data" holds indices into "arrays", which has
        each distinct array once, as base64 of its little-endian doubles.
    """
    writer = _Writer()
    indices = {name: writer.node(formula) for name, formula in outputs.items()}
    return {"nodes": writer.nodes, "arrays": writer.arrays, "outputs": indices}


class _Writer:
    """Gathers a graph's nodes and arrays."""

    def __init__(self) -> None:
        self.nodes: list[Json] = []
        self.arrays: list[str] = []
        self._node_indices: dict[Formula, int] = {}
        self._array_indices: dict[bytes, int] = {}

    def node(self, formula: Formula) -> int:
        """Add the formula after its operands, unless it is there already, and return its index."""
        if formula not in self._node_indices:
            node = {
                "operation": formula.operation,
                "operands": [self.node(operand) for operand in formula.operands],
                "width": formula.width,
            }
            if formula.data is not None:
                node["data"] = self._data(formula)
            self._node_indices[formula] = len(self.nodes)
            self.nodes.append(node)
        return self._node_indices[formula]

    def _data(self, formula: Formula) -> Json | list[Json] | int:
        """Return what the formula's operation needs beside its operands."""
        if formula.operation == "product":
            return self._matrix(formula.data)
        if formula.operation == "lines":
            return self._lines(formula.data)
        if formula.operation == "completed":
            return self._metric(formula.data)
        return self._array(formula.data)

    def _lines(self, functions: Sequence[Lines]) -> list[Json]:
        return [
            {
                "starts": self._array(function.starts),
                "levels": self._array(function.levels),
                "slopes": self._array(function.slopes),
            }
            for function in functions
        ]

    def _metric(self, metric: DenseMetric | LowRankMetric) -> Json:
        if isinstance(metric, DenseMetric):
            return {"matrix": self._matrix(metric.matrix)}
        return {
            "scale": self._array(metric.scale),
            "vectors": self._matrix(metric.vectors),
            "stretch": self._array(metric.stretch),
        }

    def _matrix(self, matrix: ArrayLike) -> Json:
        """Return a matrix's array, and how far apart its rows and its columns lie in that.

        A matrix and its transpose share one array. That halves the file for wide data.
        """
        n_rows, n_columns = np.shape(matrix)
        if n_rows >= n_columns:
            array = self._array(matrix)
            return {"array": array, "columns": n_columns, "rowStep": n_columns, "columnStep": 1}
        array = self._array(np.transpose(matrix))
        return {"array": array, "columns": n_columns, "rowStep": 1, "columnStep": n_rows}

    def _array(self, values: ArrayLike) -> int:
        """Add the numbers in row order, unless they are there already, and return their index."""
        content = np.asarray(values, "<f8").tobytes()
        if content not in self._array_indices:
            self._array_indices[content] = len(self.arrays)
            self.arrays.append(base64.b64encode(content).decode())
        return self._array_indices[content]
