"""The objects that users hold: a database, and a memory in it."""
