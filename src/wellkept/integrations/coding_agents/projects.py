"""Finds the project that a folder belongs to. Each project has a space, named by its path."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from wellkept import limits
from wellkept.storage.digests import digest

_GIT_SECONDS = 2


class Project(NamedTuple):
    space: str
    is_repository: bool


def project_of(folder: str | Path) -> Project:
    """Return a folder's project: its repository, shared by all worktrees, or else the folder."""
    folder = Path(folder).resolve()
    root = _repository_of(folder)
    path = str(root or folder)
    fits = path.isprintable() and len(path.encode()) <= limits.IDENTIFIER_BYTES
    return Project(path if fits else digest(path), root is not None)


def _repository_of(folder: Path) -> Path | None:
    # The folder may just have been removed, and git's variables would override it.
    existing = next(one for one in (folder, *folder.parents) if one.is_dir())
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        found = subprocess.check_output(
            ["git", "rev-parse", "--git-common-dir"],
            cwd=existing,
            env=environment,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_GIT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        # Git is missing, or distrusts the folder's owner.
        return next((one for one in (folder, *folder.parents) if (one / ".git").exists()), None)
    common = (existing / os.fsdecode(found).removesuffix("\n")).resolve()
    return common.parent if common.name == ".git" else common
