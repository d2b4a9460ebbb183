"""Fitting a model, checking it on held-out rows, using it on new data and saving it."""
