"""Before the experiment: whether the model can be trusted, and how many trials of what kind."""
