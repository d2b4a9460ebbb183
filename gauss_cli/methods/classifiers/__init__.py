"""The second paper's five classifiers, a majority baseline and three strong classifiers."""
