"""Turns results into text, tables, figures and HTML pages."""
