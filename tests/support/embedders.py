"""An embedder that a user might write."""


class Topics:
    """Gives each topic a dimension, so that nearness is plain to see. It can be switched off."""

    WORDS = (("peanuts", "eat"), ("volvo", "drive"), ("cello", "music"))

    def __init__(self, name="topics", padding=0):
        self.name = name
        self.up = True
        self.embedded = []
        self._padding = [0.01] * (padding + 1)

    def embed(self, texts):
        if not self.up:
            raise ConnectionError("the model is down")
        self.embedded += texts
        return [
            [float(any(w in text.lower() for w in topic)) for topic in self.WORDS] + self._padding
            for text in texts
        ]
