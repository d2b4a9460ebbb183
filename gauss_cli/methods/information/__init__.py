"""Estimates and tests mutual information. `estimate.py` shows how the parts fit together."""
