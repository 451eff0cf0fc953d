"""Which strategy predicts the responses best."""
