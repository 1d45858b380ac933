"""The result tables, under language-neutral keys."""
