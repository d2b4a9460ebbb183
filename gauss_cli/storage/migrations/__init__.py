"""Converts files of older formats to the current one. Only `store` calls these modules."""
