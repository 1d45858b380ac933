"""Turns the X, y and sample_weight of an estimator into the rows that the core works on.

`rows` is the way in. It draws on `arrays` for X and the weights, on `labels` for y, and on
`dask_collections` when X is not in memory.
"""
