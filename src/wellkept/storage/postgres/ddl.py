"""The Postgres schema as a script, for teams that apply migrations themselves."""

from collections.abc import Iterator
from itertools import chain

from wellkept.storage.migrations import FORMAT
from wellkept.storage.postgres import citus, isolation
from wellkept.storage.postgres.dialect import COMPILER
from wellkept.storage.postgres.space_indexes import CREATE_FUNCTIONS
from wellkept.storage.postgres.views import CREATE_VIEWS
from wellkept.storage.schema import SCHEMA, creation, properties, tables

# IF NOT EXISTS would ask for the right to create a schema even where it is there already.
# The search path lets what follows name pgvector's type, in whichever schema that lives.
PREPARE = f"""DO $$ BEGIN
  IF to_regnamespace('{SCHEMA}') IS NULL THEN
    CREATE SCHEMA {SCHEMA};
  END IF;
  PERFORM set_config('search_path', '{SCHEMA}, ' || extnamespace::regnamespace, true)
    FROM pg_extension WHERE extname = 'vector';
END $$"""
INSTALL_PGVECTOR = "CREATE EXTENSION IF NOT EXISTS vector"
# pgvector 0.7 would seem to work, until a space grew large.
CHECK_VERSIONS = """DO $$ DECLARE
  pgvector text := (SELECT extversion FROM pg_extension WHERE extname = 'vector');
BEGIN
  IF current_setting('server_version_num')::int < 150000 THEN
    RAISE 'wellkept needs Postgres 15 or later, not %', current_setting('server_version');
  ELSIF string_to_array(substring(pgvector FROM '^[0-9]+[.][0-9]+'), '.')::int[] < '{0,8}' THEN
    RAISE 'wellkept needs pgvector 0.8 or later, not %. Install one, and as an administrator run '
      '"ALTER EXTENSION vector UPDATE"', pgvector;
  END IF;
END $$"""
#: With their row-level security. Running these again renews them.
VIEWS_AND_FUNCTIONS = [*CREATE_VIEWS, *CREATE_FUNCTIONS, *chain.from_iterable(isolation.steps())]


def script(*, sharded: bool) -> str:
    """Returns the SQL of one transaction that makes an empty store."""
    statements = [
        "BEGIN",
        "SET LOCAL client_min_messages = warning",  # Each IF EXISTS would print a notice.
        *([citus.INSTALL] if sharded else []),
        INSTALL_PGVECTOR,
        CHECK_VERSIONS,
        PREPARE,
        *_creation(),
        *(citus.statements() if sharded else []),
        *VIEWS_AND_FUNCTIONS,
        *([citus.LET_TENANT_LOG_IN] if sharded else []),
        f"INSERT INTO {properties} VALUES ('format', '{FORMAT}')",
        "COMMIT",
    ]
    return "".join(f"{statement};\n\n" for statement in statements).rstrip() + "\n"


def _creation() -> Iterator[str]:
    for table in tables.sorted_tables:
        for sql in map(COMPILER.text_of, creation(table)):
            yield sql.replace(", \n\t", ",\n  ").replace("\t", "  ")
