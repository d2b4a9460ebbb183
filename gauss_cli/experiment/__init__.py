"""Experiments: their stages, and a runner that computes whatever is missing or out of date."""
