"""The one way to fit, the fitted models, their held-out checks, and their files."""
