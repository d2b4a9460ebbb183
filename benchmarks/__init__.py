"""gauss against its peers and against itself, as ratios within one run."""
