"""scikit-learn's conventions around a fitted model, and nothing else."""
