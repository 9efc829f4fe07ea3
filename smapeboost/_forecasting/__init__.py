"""From series to forecasts: features, strategies, tuning and ranges."""
