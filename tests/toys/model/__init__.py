"""A toy density and a toy map."""
