"""Sweeping while the service runs, so that what expires goes even if nobody writes."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wellkept import limits
from wellkept.api.database import Database
from wellkept.errors import WellkeptError

_log = logging.getLogger("wellkept")


@asynccontextmanager
async def sweeping(database: Database) -> AsyncIterator[None]:
    task = asyncio.create_task(_keep_sweeping(database))
    try:
        yield
    finally:
        task.cancel()


async def _keep_sweeping(database: Database) -> None:
    while True:
        await asyncio.sleep(limits.SWEEP_SECONDS)
        try:
            await database.asweep()
        except WellkeptError as error:
            _log.warning("Expired items stay for now. %s", error)
