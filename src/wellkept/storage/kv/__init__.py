"""Key-value services, as far as checkpoints need them."""
