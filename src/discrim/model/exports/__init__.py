"""Exports a fitted model as SQL, ONNX or a calculator, to classify rows without Python.

`computation` describes the model's arithmetic once, as `discrim.core.formula.Formula` objects, and
each format has a writer that translates those. `onnx_graph` makes a few nodes of each operation.
For SQL, `sql_cells` reads the table, `sql_terms` makes an expression of each column, and `sql`
arranges them into one query.
`calculator` writes one HTML file that evaluates them.
`file` chooses the writer by the file's ending.
"""
