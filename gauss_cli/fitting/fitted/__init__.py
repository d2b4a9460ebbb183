"""A fitted model with all that it needs to process new data: patches, or rows of a table."""
