"""The mathematics of SMAPE and of its training step. Nothing here knows a booster."""
