"""From a request and a table to results, which hold no display text."""
