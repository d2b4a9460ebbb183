"""Describes a fitted model in words, for `gauss fit` and `gauss describe`."""
