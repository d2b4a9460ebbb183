"""A reader for each table file format. Each returns a `Sheet`."""
