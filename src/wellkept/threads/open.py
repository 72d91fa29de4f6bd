"""From a URL to a back end for threads."""

import os

from wellkept.storage.urls import open_storage
from wellkept.threads.protocol import ThreadStorage
from wellkept.threads.sql import SqlThreads


def open_threads(url: str | os.PathLike[str]) -> ThreadStorage:
    return SqlThreads(open_storage(url))
