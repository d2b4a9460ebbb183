"""`masked`: one small network that predicts any column of a table from any of the others."""
