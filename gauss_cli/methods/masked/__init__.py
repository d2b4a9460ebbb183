"""`masked`: each column of a typed table given any of the others, from one small network."""
