"""What the user gets back: forecasts, ranges, factors and plots."""
