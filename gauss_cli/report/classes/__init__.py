"""The report of a classification experiment."""
