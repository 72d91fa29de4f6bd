"""Adapters for agent frameworks. No other package imports a framework."""
