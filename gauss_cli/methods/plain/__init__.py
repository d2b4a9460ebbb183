"""The baselines of every comparison: one Gaussian, and the untransformed rows."""
