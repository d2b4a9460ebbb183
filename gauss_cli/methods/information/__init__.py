"""Mutual information, from a mixture that is fitted to the columns' ranks."""
