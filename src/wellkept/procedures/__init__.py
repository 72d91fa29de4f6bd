"""Shared libraries of saved code, and the audit log of its runs."""
