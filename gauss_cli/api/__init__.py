"""The verbs on one model: for the shell in `commands`, and for Python in `estimators`."""
