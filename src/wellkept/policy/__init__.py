"""The store's policy on history, retention and secrets, and the patterns that find secrets."""
