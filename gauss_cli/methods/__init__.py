"""A folder for each method, which is its whole footprint. Arrays have one sample a row."""
