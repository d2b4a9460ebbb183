"""What every part shares: errors, limits, progress, settings, numerics and the parts of models."""
