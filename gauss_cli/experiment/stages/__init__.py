"""One module a subcommand. Its `compute(config, task, parts)` returns its file's content."""
