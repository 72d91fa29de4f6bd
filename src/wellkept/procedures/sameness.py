"""Whether two requests very probably ask the same thing."""


def same_request(asked: str, saved: str, similarity: float | None) -> bool:
    return asked.split() == saved.split()
