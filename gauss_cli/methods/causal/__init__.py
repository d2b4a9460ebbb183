"""`causal`: a Gaussianizer that predicts each pixel of a patch from those before it."""
