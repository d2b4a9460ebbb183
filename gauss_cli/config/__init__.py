"""The schema of experiment configs, and their loading from YAML and `--set`."""
