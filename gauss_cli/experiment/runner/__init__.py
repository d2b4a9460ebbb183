"""Which tasks are due, and running them here or on a cluster."""
