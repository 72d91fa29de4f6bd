"""Sharding on Citus. All rows of an owner share a node, so its transactions never leave it."""

from wellkept.storage.postgres.isolation import TENANT
from wellkept.storage.schema import spaces, tables

INSTALL = "CREATE EXTENSION IF NOT EXISTS citus"

# Workers learn a transaction's owner only if SET LOCAL is passed on, and they are reached by
# logging in as the current role.
_CARRY_ISOLATION = f"""DO $$
DECLARE tenant text := {TENANT};
BEGIN
  EXECUTE format('ALTER DATABASE %I SET citus.propagate_set_commands = local', current_database());
  IF to_regrole(tenant) IS NOT NULL THEN
    EXECUTE format('ALTER ROLE %I LOGIN', tenant);
  END IF;
END $$"""


def statements() -> list[str]:
    """Distribute each table that has an owner, and copy the others to every node."""
    made = [
        _CARRY_ISOLATION,
        f"SELECT create_distributed_table('{spaces}', 'owner', colocate_with => 'none')",
    ]
    for table in tables.sorted_tables:
        if "owner" not in table.c:
            made.append(f"SELECT create_reference_table('{table}')")
        elif table is not spaces:
            made.append(
                f"SELECT create_distributed_table('{table}', 'owner', colocate_with => '{spaces}')"
            )
    return made
