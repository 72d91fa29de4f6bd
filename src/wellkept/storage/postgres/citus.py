"""Sharding on Citus. All rows of an owner share a node, so its transactions never leave it."""

from sqlalchemy import Table

from wellkept.storage.postgres.isolation import TENANT
from wellkept.storage.schema import spaces, tables

INSTALL = "CREATE EXTENSION IF NOT EXISTS citus"
#: Citus changes functions and tables in one transaction only if it uses one connection per worker.
#: Any other server ignores the setting.
ONE_CONNECTION_PER_WORKER = "SET LOCAL citus.multi_shard_modify_mode = sequential"


def _if_sharded(body: str) -> str:
    return f"""DO $$ BEGIN IF to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL THEN
  IF '{spaces}'::regclass IN (SELECT logicalrelid FROM pg_dist_partition) THEN
    {body};
  END IF;
END IF; END $$"""


#: The coordinator logs in to its workers as the current role.
LET_TENANT_LOG_IN = _if_sharded(f"""IF EXISTS (
      SELECT FROM pg_roles WHERE rolname = {TENANT} AND NOT rolcanlogin
    ) THEN
      EXECUTE format('ALTER ROLE %I LOGIN', {TENANT});
    END IF""")
# Workers learn a transaction's owner only if SET LOCAL is passed on to them.
_PASS_SETTINGS_ON = """DO $$ BEGIN
  EXECUTE format('ALTER DATABASE %I SET citus.propagate_set_commands = local', current_database());
END $$"""


def statements() -> list[str]:
    """Returns the SQL that shards a new store's tables."""
    ordered = sorted(tables.sorted_tables, key=lambda table: table is not spaces)
    placing = [f"SELECT {_placement(table)}" for table in ordered]
    return [_PASS_SETTINGS_ON, ONE_CONNECTION_PER_WORKER, *placing]


def _placement(table: Table) -> str:
    """A table is distributed by its owner column or, if it has none, copied to every node."""
    if "owner" not in table.c:
        return f"create_reference_table('{table}')"
    beside = "none" if table is spaces else spaces
    return f"create_distributed_table('{table}', 'owner', colocate_with => '{beside}')"
