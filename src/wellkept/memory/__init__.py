"""The kinds of memory: what a user said, and what is known about them."""
