"""A model: its recipe, its fitted steps and rule, and its file."""
