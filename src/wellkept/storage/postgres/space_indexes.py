"""The indexes that a large Postgres space gets for itself: HNSW on its vectors, GIN on its terms.

They are partial, so the writes of other spaces never touch them, and a search of the graph meets
no other owner's rows. Their names and predicates hold a digest, since anyone can read the catalog.
"""

import hashlib
from dataclasses import dataclass

from sqlalchemy import func, select, text

from wellkept import limits
from wellkept.storage.postgres.isolation import OWNER_SETTING, TOKEN_ROLES
from wellkept.storage.schema import SCHEMA, passages, spaces
from wellkept.storage.transaction import Later, Transaction

_PREFIX = "large_"
DIGEST = "md5(owner || '/' || space)"
# What a passage costs to load besides its vector, measured in the bytes of a vector.
_PASSAGE_BYTES = 512

CREATE_FUNCTIONS = [
    f"""CREATE OR REPLACE FUNCTION {SCHEMA}.term_list(terms bytea) RETURNS bytea[]
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ARRAY(SELECT substr(terms, place, 4) FROM generate_series(1, length(terms), 4) AS place)""",
    # Inlined, this matches the HNSW index, and its caller needs no right to pgvector's schema.
    f"""CREATE OR REPLACE FUNCTION {SCHEMA}.distance(
  stored halfvec, dimensions integer, sought halfvec)
RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN halfvec(stored, dimensions, true) <#> sought""",
    # Row-level security keeps a query from a GIN index, so this runs with its owner's rights,
    # and holds itself to what its caller could read. The collation keeps the primary key out.
    f"""CREATE OR REPLACE FUNCTION {SCHEMA}.term_uses(
  in_space text, terms_sought bytea[], most integer)
RETURNS TABLE (place bigint, item_id text, number integer, length integer)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_custom_plan
AS $$
DECLARE
  bound text := current_setting('{OWNER_SETTING}', true);
  caller text := coalesce(nullif(current_setting('role'), 'none'), session_user);
BEGIN
  IF caller IN {TOKEN_ROLES} OR session_user IN {TOKEN_ROLES}
    OR NOT has_table_privilege(caller, '{passages}', 'SELECT')
  THEN
    RETURN;
  END IF;
  RETURN QUERY SELECT sought.place, used.*
  FROM unnest(terms_sought) WITH ORDINALITY AS sought (term, place), LATERAL (
    SELECT p.item_id, p.number, length(p.terms) FROM {passages} p
    WHERE {DIGEST} = md5(bound || '/' || in_space) AND owner = bound COLLATE "POSIX"
      AND space = in_space COLLATE "POSIX" AND {SCHEMA}.term_list(terms) @> ARRAY[sought.term]
    LIMIT most
  ) used;
END $$""",
]

#: Each of these indexes that exists, and whether it is finished.
EXISTING = (
    "SELECT relname::text, indisvalid FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid "
    f"WHERE indrelid = '{passages}'::regclass AND starts_with(relname, '{_PREFIX}')"
)


@dataclass(frozen=True)
class SpaceIndexes:
    owner: str
    space: str
    #: The label of the vectors to search, if there are any.
    model: str | None

    @property
    def digest(self) -> str:
        return _md5(f"{self.owner}/{self.space}")

    @property
    def terms_name(self) -> str:
        return f"{_PREFIX}{self.digest}_terms"

    @property
    def vectors_name(self) -> str | None:
        return self.model and f"{_PREFIX}{self.digest}_vectors_{_md5(self.model)[:12]}"

    @property
    def names(self) -> list[str]:
        return list(filter(None, (self.terms_name, self.vectors_name)))

    def definition(self, name: str, pgvector: str) -> str:
        """Returns what follows `CREATE INDEX name`, given the schema that holds pgvector."""
        of_space = f"WHERE {DIGEST} = '{self.digest}'"
        if name == self.terms_name:
            # Every search would have to read a list of pending entries whole.
            return f"USING gin ({SCHEMA}.term_list(terms)) WITH (fastupdate = off) {of_space}"
        sized = f"vector::{pgvector}.halfvec({dimensions(self.model)})"
        return (
            f"USING hnsw (({sized}) {pgvector}.halfvec_ip_ops) "
            f"{of_space} AND md5(model) = '{_md5(str(self.model))}'"
        )


def digest_in(name: str) -> str:
    return name.removeprefix(_PREFIX).partition("_")[0]


def dimensions(model: str | None) -> int:
    return int(model.rpartition(":")[2]) if model else 0


def threshold(model: str | None) -> int:
    """Returns the number of passages from which a space is large."""
    return limits.LOADED_SPACE_BYTES // (_PASSAGE_BYTES + 2 * dimensions(model))


def finished(tx: Transaction) -> set[str]:
    return {name for name, is_finished in tx.ask(EXISTING).rows if is_finished}


def digests_of(tx: Transaction, owners: list[str]) -> Later[set[str]]:
    """Find the digests that name any indexes of these owners' spaces."""
    statement = text(f"SELECT {DIGEST} FROM {spaces} WHERE owner = ANY (:owners)")
    found = tx.ask(statement, owners=owners)
    return lambda: set(found.column)


def of_large_spaces(tx: Transaction, model: str | None) -> list[SpaceIndexes]:
    """List the indexes that large spaces need, the largest first. Reads every passage."""
    place, size = passages.c["owner", "space"], func.count()
    large = select(*place).group_by(*place).having(size >= threshold(model)).order_by(size.desc())
    return [SpaceIndexes(owner, space, model) for owner, space in tx.ask(large).rows]


def _md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
