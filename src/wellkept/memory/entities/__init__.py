"""Entities, and the links between them."""
