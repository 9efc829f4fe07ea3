"""The members and folds of SMAPERegressorCV."""
