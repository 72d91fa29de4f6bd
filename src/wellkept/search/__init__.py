"""Keeps indexes fresh, and runs a query over one or more spaces."""
