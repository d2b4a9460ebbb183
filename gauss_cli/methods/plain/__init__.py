"""The baselines of every comparison: one Gaussian, and the rows as they are."""
