"""The work of the commands on one model: open, stream, write."""
