"""The implementations of the commands that fit or use one model."""
