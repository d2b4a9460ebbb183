"""The results of `gauss information`, as sentences, tables, figures and JSON."""
