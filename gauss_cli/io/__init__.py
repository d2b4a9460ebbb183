"""Users' files in, and result files in and out."""
