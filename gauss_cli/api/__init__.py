"""The scikit-learn estimators, saved models, and the work of the commands that use those."""
