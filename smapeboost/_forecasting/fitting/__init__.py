"""From settings and a history to a model."""
