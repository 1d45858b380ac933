"""A model as SQL or ONNX: one description of its arithmetic, and a writer for each."""
