"""A reader for each format of image. Each obeys its file's metadata, or refuses the file."""
