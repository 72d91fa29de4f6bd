"""Deciding what a store takes from an import or a copy, and writing it."""
