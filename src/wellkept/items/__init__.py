"""What all kinds of item share: their registry, the one write path, reading and searching."""
