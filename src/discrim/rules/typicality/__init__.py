"""Typicality: the chance that a new member of a class lies as far out as a given row.

`gauge` measures distances, `held_out` finds those of rows that took no part in the fit, and
`empirical_law` turns them into chances. Where such rows are too few, `normal_law` does.
`reference` is what a model keeps of all this.
"""

# A row is flagged below this typicality, the usual level for multivariate outliers.
ATYPICAL = 0.001
