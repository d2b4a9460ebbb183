"""One module a subcommand. Each has `compute(config, task)`, which returns its file's content."""
