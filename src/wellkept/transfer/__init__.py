"""Bringing history in, and taking everything out."""
