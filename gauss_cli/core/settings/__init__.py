"""Groups of settings, and how YAML and `--set` become checked ones."""
