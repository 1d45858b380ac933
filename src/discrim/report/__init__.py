"""Reports: from the outcome of an analysis to one document, and from that to each file format.

`build` calls the modules in `sections`, which write tables, charts and paragraphs with the help
of a `writer.Writer`. The result is a `document.Document`, which belongs to no format. For HTML and
Word, `arrange` then numbers it and divides it into a body and an appendix. The modules in
`formats` print it, and `outputs` chooses among them by a file's name.
"""
