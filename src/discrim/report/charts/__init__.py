"""A module for each chart, with its `draw`; their common style; and their captions."""
