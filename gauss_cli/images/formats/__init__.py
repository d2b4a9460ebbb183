"""A reader for each image format. Each obeys its file's metadata, or refuses the file."""
