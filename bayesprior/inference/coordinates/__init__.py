"""Exact changes of variables that make a posterior easy to sample."""
