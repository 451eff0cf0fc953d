"""The result of fitting a model."""
