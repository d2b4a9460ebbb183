"""How transforms are judged: data sets, classifiers and measures."""
