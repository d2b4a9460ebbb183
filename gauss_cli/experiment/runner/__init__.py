"""Decides which tasks need to run, and runs them locally or on a cluster."""
