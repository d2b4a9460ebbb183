"""Density models of image patches and of unlabelled rows. Arrays have one sample a row."""
