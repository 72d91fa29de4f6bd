"""Scoring an index's passages for a query."""
