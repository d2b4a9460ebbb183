"""The lossless code length of a whole image under a model, computed without encoding it."""
