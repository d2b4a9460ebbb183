"""The first paper's bases, and the form of every model that starts from one."""
