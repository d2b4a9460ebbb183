"""The scikit-learn estimators, which are thin wrappers around a `Fitted`."""
