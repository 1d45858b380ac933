"""The scikit-learn classes over the core, and the model file."""
