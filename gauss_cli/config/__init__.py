"""The config schema, and how YAML and `--set` become a checked config."""
