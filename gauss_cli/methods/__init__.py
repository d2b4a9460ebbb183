"""The models, with all the code of each in one folder. Arrays have one sample in each row."""
