"""Class-wise Gaussianization (Condurache & Mertins 2013). Labels are integers from 0."""
