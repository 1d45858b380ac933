"""The content of the report, a module to a section or to a part of one.

A module's main function takes a `Writer` and yields paragraphs, tables and charts, or nothing if
the outcome has no such results. `report.build` lists these functions in their order. The words
are in the catalog `report.toml`.
"""
