"""From a model and trials to posterior draws."""
