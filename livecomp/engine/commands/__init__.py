"""Command types, their handlers, and the table that connects the two."""
