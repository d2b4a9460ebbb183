"""Everything about tables: reading files, inferring column types, encoding and writing."""
