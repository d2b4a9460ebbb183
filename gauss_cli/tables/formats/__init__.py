"""A reader for each format of table. Each gives a `Sheet`."""
