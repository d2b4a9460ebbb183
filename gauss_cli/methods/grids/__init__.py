"""Elastic Gaussianization on static and adaptive grids (Condurache & Mertins 2013)."""
