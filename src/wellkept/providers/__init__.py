"""Embedders and LLMs, which run in this process or behind an API."""
