"""Distilling facts, entities and summaries from conversations with an LLM."""
