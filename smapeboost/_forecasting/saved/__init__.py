"""A forecaster as plain data, in today's format and from earlier ones."""
