"""The scikit-learn estimators, `load`, and the work of `gauss apply`."""
