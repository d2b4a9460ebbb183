"""Mutual information between a table's columns: prepares the rows for the estimator."""
