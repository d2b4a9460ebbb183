"""Lp-spherical models of image patches (Sinz & Bethge 2008). Arrays have one sample a row."""
