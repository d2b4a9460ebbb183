"""The first paper's whitening bases, and `PatchModel`, which combines one with a density."""
