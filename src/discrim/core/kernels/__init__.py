"""The kernels that touch rows: summing them into moments, and scoring them.

To sum, `moments` plans the passes over a `Rows`, and `accumulate` cuts each batch into tasks.
`choice` picks the kernel that does a task: NumPy's in `summing`, or the one in `compiled`, `sparse`
or `device`. `incomplete` repeats such passes for rows with missing values.

To score, `scoring` runs a rule over blocks of rows.
"""
