"""The linear bases: whitening, and its ICA and Hadamard rotations."""
