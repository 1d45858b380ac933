"""From the user's table to the rows that a model is fitted to or applied to.

A table is cut into pieces, so that it need never be in memory whole. Every form below is made
piece by piece, and a `Parts` (`base.parts`) holds the sequence, whether that lies in memory, in a
temporary file or on a cluster.

    file, folder or frame
      │  tables.reading     finds the header, and cuts the rows into pieces
    Table, of Pieces        the cells as they were written
      │  column_scan        parses the wanted columns of each piece, once
    ColumnScan, of Cells    numbers and label codes, with counts of what each column holds
      │  cases              applies a `Coding` to each piece
    Cases                   every row of a piece: its predictors, class and part in the analysis
      │  Cases.batch        keeps the rows that have a class and can be used
    Batch                   X and class codes, with any weights, groups and test marks
      │  dataset            puts the batches in sequence, with the names of columns and classes
    Rows                    all that fitting and validation see

`Batch` and `Rows` belong to `core.rows`, and know nothing of tables. `Cases` keep the rows that a
`Batch` leaves out, so that those can be classified, listed and written back beside the user's own.

The `Coding` is decided between the scan and the cases, since it depends on all the rows:

- `predictors` says which columns to scan, and afterwards which of them become predictors;
- `classes` turns the labels in the class column into classes;
- `number_check` refuses faulty cells, and settles each column's decimal mark;
- `column_doubts` lists what one sign alone calls into question, under the policy in `doubts`.

Once there are cases, `row_counts` counts those used and those set aside, and `grouping` finds the
rows that belong together.

Start with `dataset`. Its `for_fitting` and `for_predicting` run these stages, and return a
`Dataset` that holds the scan, the cases and the rows. Two modules stand beside that path: `preview`
goes as far as the scan, for the web page, and `parameter_sheet` reads given means and covariances.
"""
