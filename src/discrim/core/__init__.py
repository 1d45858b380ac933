"""The numerical foundations, which work on arrays alone.

The main path runs through these modules in turn:

- `rows` holds labelled rows in batches, and `kernels` sums them.
- `moments` and `scatter` hold the result: each class's weight, mean and scatter.
- `rank` finds the columns that carry information.
- `whitening` turns a scatter into a metric, and `canonical` finds the canonical axes in it.
- `decisions` turns a rule's scores into posteriors and classes.
"""
