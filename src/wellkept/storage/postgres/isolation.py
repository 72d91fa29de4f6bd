"""Row-level security on Postgres: the SQL that turns it on, and finding out whether it holds.

Every transaction states its owner in a setting, and the policies admit that owner's rows alone.
A role that policies don't bind, such as the tables' owner, also switches to a restricted role.
Where that role could not be made, the policies still hold for every other role. They are not
forced on the tables' owner, since that would stop its `pg_dump` and the search of large spaces.
"""

from sqlalchemy import Table, text

from wellkept.storage.owners import Owner
from wellkept.storage.schema import SCHEMA, items, tables
from wellkept.storage.transaction import Transaction

OWNER_SETTING = "wellkept.owner"
#: The owner of an administrative transaction. No real one lacks a tag.
EVERYONE = "*"
#: The roles that Supabase runs a browser's requests as. No setting gives them anything.
TOKEN_ROLES = "('anon', 'authenticated')"

#: The restricted role's name. Roles belong to the whole server, so each database has its own.
TENANT = "'wellkept_tenant_' || (SELECT oid FROM pg_database WHERE datname = current_database())"
#: Takes that role for the transaction and gives its name, if this session needs it and can use it.
TAKE_ROLE = f"""SELECT set_config('role', rolname::text, true) FROM pg_roles
WHERE rolname = {TENANT}
  AND NOT row_security_active('{items}') AND pg_has_role(oid, 'MEMBER')
  AND has_schema_privilege(oid, '{SCHEMA}', 'USAGE')
  AND has_table_privilege(oid, '{items}', 'INSERT')"""

_BOUND = f"current_setting('{OWNER_SETTING}', true)"
_CLAIMS = "nullif(current_setting('request.jwt.claims', true), '')::jsonb"
# Anyone can sign in anonymously with a project's public key, so `serve` refuses such tokens too.
_TOKEN_OWNS = f"""owner = '{Owner.USER}:' || ({_CLAIMS} ->> 'sub')
      AND coalesce({_CLAIMS} -> 'is_anonymous', 'null')
        IN ('false', 'null')"""

_CREATE_ROLE = f"""DO $$
DECLARE
  tenant text := {TENANT};
  keeper text := (SELECT tableowner FROM pg_tables
    WHERE schemaname = '{SCHEMA}' AND tablename = '{items.name}');
BEGIN
  IF to_regrole(tenant) IS NULL THEN
    EXECUTE format('CREATE ROLE %I NOLOGIN', tenant);
  ELSIF pg_has_role(keeper, tenant, 'MEMBER') THEN
    RETURN;
  END IF;
  EXECUTE format('GRANT %I TO %I', tenant, keeper);
EXCEPTION WHEN insufficient_privilege THEN
  NULL;
END $$"""
_GRANT = f"""DO $$
DECLARE
  tenant text := {TENANT};
  reader text;
  shown regclass;
BEGIN
  FOR reader IN SELECT rolname FROM pg_roles WHERE rolname IN (tenant, 'authenticated') LOOP
    EXECUTE format('GRANT USAGE ON SCHEMA {SCHEMA} TO %I', reader);
    EXECUTE format('GRANT SELECT ON {{every}} TO %I', reader);
    FOR shown IN SELECT oid FROM pg_class WHERE relnamespace = '{SCHEMA}'::regnamespace
      AND reloptions && ARRAY['security_invoker=true', 'security_invoker=on']
    LOOP
      EXECUTE format('GRANT SELECT ON %s TO %I', shown, reader);
    END LOOP;
  END LOOP;
  IF to_regrole(tenant) IS NOT NULL THEN
    EXECUTE format('GRANT INSERT, UPDATE, DELETE ON {{owned}} TO %I', tenant);
  END IF;
END $$"""
# GRANT ALL includes TRUNCATE, which no policy restrains.
_CREATE_REFUSAL = f"""CREATE OR REPLACE FUNCTION {SCHEMA}.refuse_truncate() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog AS $$ BEGIN
  IF row_security_active(TG_RELID) THEN
    RAISE insufficient_privilege USING MESSAGE = 'only its owner may truncate ' || TG_TABLE_NAME;
  END IF;
  RETURN NULL;
END $$"""

_UNGUARDED = text(
    "SELECT relname::text FROM pg_class WHERE relkind IN ('r', 'p') "
    f"AND relnamespace = '{SCHEMA}'::regnamespace AND NOT (relrowsecurity "
    # Any other permissive policy would widen ours.
    "AND ARRAY(SELECT polname::text FROM pg_policy WHERE polrelid = pg_class.oid "
    "AND polpermissive AND polname <> 'token_reads') = ARRAY['bound']) ORDER BY 1"
)
_IS_BOUND = text(f"SELECT row_security_active('{items}')")


def steps() -> list[list[str]]:
    """Returns the statements that turn isolation on, or repair it.

    Each step may commit alone. It locks one table at most, so it can't deadlock with a writer.
    """
    every = tables.sorted_tables
    owned = [table for table in every if "owner" in table.c]
    grant = _GRANT.format(owned=", ".join(map(str, owned)), every=", ".join(map(str, every)))
    return [[_CREATE_ROLE, _CREATE_REFUSAL], *map(_guard, every), [grant]]


def check(tx: Transaction) -> tuple[list[str], list[str]]:
    """Check isolation from within an owner's transaction. Returns problems, and notes."""
    unguarded, is_bound = tx.ask(_UNGUARDED), tx.ask(_IS_BOUND)
    problems = [
        f"Isolation does not hold in the table {table}. "
        "Drop any policy that you added to it, and run `wellkept isolate`."
        for table in unguarded.column
    ]
    if problems or is_bound.value:
        return problems, []
    return [], [
        "Isolation holds for other roles, but this one has no restricted role to switch to. "
        "To add it, run `wellkept isolate` as the tables' owner with CREATEROLE, or as a superuser."
    ]


def _guard(table: Table) -> list[str]:
    has_owner = "owner" in table.c
    admits = f"{_BOUND} IN (owner, '{EVERYONE}')" if has_owner else f"{_BOUND} <> ''"
    # A CASE matches no index, so it leaves each statement's plan as it was.
    rule = f"CASE WHEN current_user IN {TOKEN_ROLES} THEN false\n  ELSE {admits} END"
    return [
        f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY",
        *_policy(table, "bound", f"USING (\n  {rule})"),
        *([_admit_tokens(table)] if has_owner else []),
        _refuse_truncate(table),
    ]


def _refuse_truncate(table: Table) -> str:
    # Citus allows no triggers on a distributed table.
    return f"""DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus') THEN
  CREATE OR REPLACE TRIGGER refuse_truncate BEFORE TRUNCATE ON {table}
    EXECUTE FUNCTION {SCHEMA}.refuse_truncate();
END IF; END $$"""


def _admit_tokens(table: Table) -> str:
    # A restrictive policy is joined to the others by AND, which lets a token's reads use an index.
    policies = [
        *_policy(table, "token_reads", "FOR SELECT TO authenticated USING (true)"),
        *_policy(
            table, "token_owns", f"AS RESTRICTIVE TO authenticated\n    USING ({_TOKEN_OWNS})"
        ),
    ]
    body = "".join(f"  {statement};\n" for statement in policies)
    return f"DO $$ BEGIN IF to_regrole('authenticated') IS NOT NULL THEN\n{body}END IF; END $$"


def _policy(table: Table, name: str, rule: str) -> list[str]:
    return [f"DROP POLICY IF EXISTS {name} ON {table}", f"CREATE POLICY {name} ON {table} {rule}"]
