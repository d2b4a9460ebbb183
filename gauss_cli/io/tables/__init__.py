"""The one reader of tables, for training, for test files and for every command."""
