"""From a table to cases: its columns, classes and predictors."""
