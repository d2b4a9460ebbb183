"""The operations on one model: `commands` for the shell, and `estimators` for Python."""
