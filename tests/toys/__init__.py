"""New methods as their authors would write them: a folder each, and one line in a registry."""
