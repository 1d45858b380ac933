"""Reads files and data frames as tables of typed columns, and writes predictions to files.

From bytes to typed columns
---------------------------
A file may be larger than memory, so it is read in two passes. `reading.open_table` looks at its
first and last rows, and cuts it into pieces. Later, `cells.read_cells` parses each piece.

1. `file_kinds` tells from the first bytes what kind of file it is.
2. The reader for that kind makes a `Table`:

   - `text` reads delimited text, which `records` splits into rows; `arff` reads Weka's format.
   - `workbook` chooses a sheet, and `grid` makes a table of its cells.
   - `typed` reads data frames and Parquet, and `labelled` reads SPSS, Stata and SAS files,
     with `sas` for their rows and `non_answers` for their labelled codes.

   In text and sheets, `header` finds the header, and `decimal_marks` guesses the decimal mark.
   If the samples lie in columns, `grid` transposes the table.
3. `extra_rows` marks the rows that are not cases, such as units and notes. `summary_rows` finds
   the totals and means among them, by the evidence that `statistics` weighs.
4. `columns` guesses from the first rows which columns are numbers, categories or identifiers.
   From that and the user's options, `discrim.data` lists the columns to read in a `Wanted`.
5. `cells` loads each piece, and parses those columns with `numbers`.

The holders of rows
-------------------
::

    file -> Table -> Piece -> Cut -> polars.DataFrame -> Cells -> Cases

=========  ====================================================  ==========================
Holder     What it holds                                         Made by
=========  ====================================================  ==========================
`Grid`     Rows of text cells, before the header is known        `records`, `grid`
`Table`    A whole source: its `head`, which is a frame of the   `text`, `arff`, `grid`,
           first rows, and its pieces                            `typed`; `reading` joins
                                                                 those of a folder
`Piece`    A run of rows: a cut, with its first row's number,    `text`, `typed`, `table`
           how it writes numbers, and the rows to pass over
`Cut`      Where a piece's cells lie: a range of a file's        `text`, `typed`, `table`
           bytes, a range of Parquet rows, or a frame in memory
`Cells`    A piece once parsed: a matrix of numbers, and codes   `cells`
           for the labels
`Cases`    A piece as the model sees it: X, and class codes      `discrim.data.cases`
=========  ====================================================  ==========================

`Grid` is defined in `header`; `Table`, `Piece` and `Cut` are defined in `table`.

A row that is passed over is emptied, never removed, so that a message can give every other row the
number that the user's spreadsheet shows. `writing` goes the other way, from frames to a file.

Conventions
-----------
In the readers, `name` is the source's name as messages show it. `expected` lists the columns that
the header should have, with the class column first. `layout` holds the user's options for reading.

Much of this package guesses what a person meant. Unless a comment gives a source, a threshold here
is a judgement, and its comment says what it guards against. docs/files.md describes the behaviour
for users.
"""
