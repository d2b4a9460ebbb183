"""Groups of settings, and their validation from YAML and `--set`."""
