"""dnICA: learned divisive normalization."""
