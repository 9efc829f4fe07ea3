"""The parts of the two regressors."""
