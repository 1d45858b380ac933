"""The result tables of an analysis, which a user gets as `result.tables`.

Each module builds one family of tables. Keys and column names are the same in every language, and
`report` later chooses the words and formats. `grid` defines the two shapes that a table can have.
"""
