"""Putting a prior of patches to work on whole images: denoising and filling."""
