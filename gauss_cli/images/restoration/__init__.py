"""Denoising and inpainting of whole images, with a prior over patches."""
