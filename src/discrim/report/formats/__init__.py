"""The formats in which a report is written.

Each file format is a module with a function `write(outcome, translator, stream)`, and is listed
in `FORMATS`. `terminal` makes the plain text that is printed, and so is not listed.
"""

# The module that writes each file ending. It is named by a string so that it, and the library
# behind it, is imported only when needed.
FORMATS = {".html": "html", ".docx": "word", ".xlsx": "excel", ".json": "json"}
