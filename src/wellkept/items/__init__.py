"""What all kinds of item share: their declarations, reading, and the one write path."""
