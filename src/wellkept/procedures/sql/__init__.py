"""Libraries that are kept in the store itself, as items."""
