"""`power` and `quantile`: the transforms of scikit-learn, which treat each feature alone."""
