"""Runs a statement that may take hours, such as an index build, directly or through any pooler.

Such a statement can't run in a transaction, so its settings have to be the session's. They travel
in one pipeline with it and with their reset, and a pooler keeps a pipeline on one session.
"""

import math
import selectors
from collections.abc import Callable

from wellkept.common.extras import needs_extra
from wellkept.storage.postgres.driver import Driver

with needs_extra("postgres"):
    import psycopg
    from psycopg.pq import ExecStatus

_SETTINGS = {
    "statement_timeout": "'0'",
    "lock_timeout": "'0'",
    # An error skips the reset, so it must end the session before a pooler lends that to others.
    "exit_on_error": "'on'",
    # A notice to a client that has left would end the statement.
    "client_min_messages": "'error'",
    # A graph builds many times faster while it fits in memory. Parallel workers would keep it in
    # shared memory, of which a container has little.
    "max_parallel_maintenance_workers": "'0'",
    "maintenance_work_mem": "greatest(pg_size_bytes(current_setting('shared_buffers')), "
    "pg_size_bytes(current_setting('maintenance_work_mem'))) / 1024 || 'kB'",
}
_SET = "SELECT " + ", ".join(
    f"set_config('{name}', {value}, false)" for name, value in _SETTINGS.items()
)


def run(connection: Driver, statement: str, should_leave: Callable[[], bool]) -> bool:
    """Run a statement with no time limit. Returns False if it was left for the server to finish.

    After that, or after an error, the connection can only be closed.
    """
    wire, silence = connection.pgconn, connection.silence(math.inf)
    wire.enter_pipeline_mode()
    for sql in ("BEGIN", _SET, "COMMIT", statement, *(f"RESET {name}" for name in _SETTINGS)):
        wire.send_query_params(f"{sql} {connection.tag}".encode(), None)
    wire.pipeline_sync()
    with selectors.DefaultSelector() as selector:
        selector.register(wire.socket, selectors.EVENT_READ)
        while True:
            while wire.flush() or wire.is_busy():
                if selector.select(0.1):
                    wire.consume_input()
                elif should_leave():
                    return False
                else:
                    silence.check()
            result = wire.get_result()
            if result and result.status == ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(result)
            if result and result.status == ExecStatus.PIPELINE_SYNC:
                wire.exit_pipeline_mode()
                return True
