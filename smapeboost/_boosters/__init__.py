"""All that the package knows of LightGBM and XGBoost."""
