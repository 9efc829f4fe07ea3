"""Held-out windows, rival methods, verdicts and their plots."""
