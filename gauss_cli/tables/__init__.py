"""All that knows a cell: reading tables, their types, and writing them."""
