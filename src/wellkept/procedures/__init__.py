"""How to do things: code that a library keeps for everyone, and the audit of its runs."""
