"""`pixelwise`: a model of whole images, which predicts each pixel from its earlier neighbours."""
