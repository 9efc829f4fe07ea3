"""The forecasts that a model combines."""
