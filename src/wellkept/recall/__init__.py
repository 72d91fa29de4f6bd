"""Finding memories: text is analysed into passages, which an index holds and the ranker scores."""
