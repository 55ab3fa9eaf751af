"""A whole table as a database: its cells typed, a query for it, and the rows behind the result."""
