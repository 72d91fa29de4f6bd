"""What the environment can configure."""

import os
from pathlib import Path

import platformdirs

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


def setting(name: str) -> str | None:
    """Read an environment variable. An empty one counts as unset."""
    return os.environ.get(name, "").strip() or None


def default_store_path() -> Path:
    return platformdirs.user_data_path("wellkept", appauthor=False) / "wellkept.db"
