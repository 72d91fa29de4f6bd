"""Models that the store calls on: embedders and LLMs, in this process or behind an API."""
