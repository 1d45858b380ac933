"""The ways in which people write a number in a cell, as regular expressions.

Polars reads tables by them, and an exported calculator reads its cells by them in JavaScript. So
they keep to the syntax that the two share.
"""

# What can stand before a thousands mark: one to three digits, of which the first is not 0.
_LEADING_GROUP = r"^[+-]?[1-9]\d{0,2}"
AMBIGUOUS = _LEADING_GROUP + r"[.,]\d{3}$"  # 1,234 or 1.234
GROUPED_BY_COMMAS = _LEADING_GROUP + r"(,\d{3})+(\.\d*)?$"  # 1,234,567.8
GROUPED_BY_POINTS = _LEADING_GROUP + r"(\.\d{3})+(,\d*)?$"  # 1.234.567,8
GROUPED_BY_SPACES = r"^[+-]?\d{1,3}([ ']\d{3})+([.,]\d*)?$"  # 1 234 567,8 or 1'234.5
BELOW_LIMIT = r"^(?:<=?|≤) ?([\d.,])"  # <0.05
IN_PARENTHESES = r"^\((.*\d.*)\)$"  # (5)

# A value below a limit of detection lies between 0 and the limit, and is read as the middle.
LIMIT_DIVISOR = 2
# 1000 × 1.001 is not exactly 1001 in floating point. Rounding to so many decimals makes it so.
THOUSANDS_DECIMALS = 6
