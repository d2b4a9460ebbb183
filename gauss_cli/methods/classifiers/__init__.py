"""The second paper's five classifiers, the majority baseline and three strong peers."""
