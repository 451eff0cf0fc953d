"""Joining a task, an observer, noise and pooling into one model."""
