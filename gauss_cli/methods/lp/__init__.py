"""Lp-spherical densities and radial factorization (Sinz & Bethge 2008)."""
