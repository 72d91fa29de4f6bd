"""One reader for each shape of history. A reader yields entries, and never writes."""
