"""What the parts of a model pass to each other."""
