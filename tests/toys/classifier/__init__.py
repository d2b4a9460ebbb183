"""A toy classifier."""
