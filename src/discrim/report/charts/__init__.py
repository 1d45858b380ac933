"""The report's charts.

`captions` makes the document's `Chart` blocks, and needs no Matplotlib. When a format asks for a
block's picture, the module named by the block's key is imported, and its function
`draw(figure, writer, ...)` is called. `style` holds the look that all the charts share.
"""
