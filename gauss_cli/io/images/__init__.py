"""Image readers. Each obeys its file's metadata, or refuses the file by name."""
