"""`ISA` and `nested`: groups of responses, each under a norm of its own."""
