"""The formats of a report. Each is a module with `write(outcome, translator, stream)`."""

# By a file's ending. A module is imported only when it is needed.
FORMATS = {".html": "html", ".docx": "word", ".xlsx": "excel", ".json": "json"}
