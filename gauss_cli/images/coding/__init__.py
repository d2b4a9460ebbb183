"""The bits that a whole image costs under a model of patches: a code length, without a codec."""
