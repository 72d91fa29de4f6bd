"""What the YAML at the top of a Markdown file says about it."""

from wellkept import limits
from wellkept.errors import InvalidInput
from wellkept.memory.outline import FRONT_MATTER


class FrontMatter:
    """Every value is read as text, so that a title such as `No` or `3.10` stays as written."""

    def __init__(self, text: str) -> None:
        self._fields: dict[str, object] = {}
        if (found := FRONT_MATTER.match(text)) and len(found[1]) <= limits.METADATA_BYTES:
            import yaml  # Most imports are of chats, and need not load it.

            try:
                fields = yaml.load(found[1], yaml.BaseLoader)
            except (yaml.YAMLError, RecursionError) as error:
                cause = getattr(error, "problem", None) or type(error).__name__
                raise InvalidInput(f"its front matter is not valid YAML ({cause})") from None
            if isinstance(fields, dict):
                self._fields = {name.lower(): value for name, value in fields.items()}

    def text(self, *names: str) -> str | None:
        """The first of these fields that has any."""
        texts = (value for value in map(self._fields.get, names) if isinstance(value, str))
        return next(filter(None, (" ".join(text.split()) for text in texts)), None)

    def texts(self, name: str) -> list[str]:
        """A list, or a line with commas."""
        value = self._fields.get(name)
        members = value if isinstance(value, list) else (self.text(name) or "").split(",")
        return list(dict.fromkeys(m.strip() for m in members if isinstance(m, str) and m.strip()))
