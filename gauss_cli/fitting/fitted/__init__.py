"""A model with all that it needs to meet new data: of patches, numeric rows or typed rows."""
