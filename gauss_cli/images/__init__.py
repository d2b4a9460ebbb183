"""Everything about images: reading, cutting patches, restoring, code lengths and writing."""
