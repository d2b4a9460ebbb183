"""Experiments: their stages, and running those that are due."""
