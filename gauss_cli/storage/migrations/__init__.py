"""Older formats in today's terms. Only `store` calls these."""
