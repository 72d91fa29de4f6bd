"""Turning text into passages, terms and traits. What it gives is part of the stored format."""
