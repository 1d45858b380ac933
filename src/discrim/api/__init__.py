"""The functions that `import discrim` offers, and the results that they return."""
