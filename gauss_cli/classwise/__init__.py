"""Maps that make each class of a table Gaussian. Labels are integers from 0."""
