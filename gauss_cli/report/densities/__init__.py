"""The report of an experiment on patches, or on the density of a table."""
