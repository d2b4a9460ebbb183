"""One module per stage. Its `compute(config, task, parts)` returns its file's content."""
