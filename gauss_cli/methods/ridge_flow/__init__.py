"""`flow`: marginal warps and ridge layers, fitted greedily by maximum likelihood."""
