"""Before the experiment: can the model be trusted, how many trials, and which?"""
