"""The second paper's five classifiers, the majority baseline and two strong peers."""
