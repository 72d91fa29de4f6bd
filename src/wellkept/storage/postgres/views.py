"""Read-only Postgres views, in the shape of the tables that workflow engines know."""

from wellkept.storage.owners import Owner
from wellkept.storage.queries.policy import KEEP_DAYS
from wellkept.storage.schema import SCHEMA

_FIRST_USER, _LAST_USER = Owner.USER.bounds
_OLDEST_TURN = f"""(SELECT min(m.at) FROM {SCHEMA}.items m
  WHERE (m.owner, m.space, m.kind, m.parent) = (i.owner, i.space, 'message', i.parent))"""


def _user_id(owner: str) -> str:
    return f"substr({owner}, {len(_FIRST_USER) + 1})"


def _jsonb(column: str) -> str:
    """jsonb refuses NUL and lone surrogates, so they are shown as U+FFFD."""
    # Escaped backslashes go first, so that every backslash left begins an escape.
    plain = rf"replace({column}, $$\\$$, $$\u005c$$)"
    return rf"regexp_replace({plain}, $$\\u(0000|d[89a-f]..)$$, $$\\ufffd$$, 'g')::jsonb"


def _time(column: str) -> str:
    return f"timestamptz 'epoch' + {column} * interval '1 microsecond'"


def _is_kept(time: str, kind: str) -> str:
    days = f"SELECT value::float8 FROM {SCHEMA}.properties WHERE name = '{KEEP_DAYS}{kind}'"
    return f"coalesce({_time(time)} > statement_timestamp() - ({days}) * interval '24 hours', true)"


def _select(row: str, id: str, columns: dict[str, str], source: str, where: str) -> str:
    """The user comes from the small table of spaces, whose index serves a filter on `user_id`."""
    common = {
        "id": id,
        "user_id": _user_id("s.owner"),
        "memory_node_id": "s.space",
        "created_at": _time(f"{row}.created_at"),
    }
    listed = ",\n    ".join(f'{value} AS "{name}"' for name, value in (common | columns).items())
    spaces = f"JOIN {SCHEMA}.spaces s ON (s.owner, s.space) = ({row}.owner, {row}.space)"
    of_users = f"s.owner > '{_FIRST_USER}' AND s.owner < '{_LAST_USER}'"
    return f"SELECT\n    {listed}\nFROM {source}\n{spaces}\nWHERE {of_users} AND {where}"


def _items(kind: str, *, id: str = "i.id", join: str = "", where: str = "", **columns: str) -> str:
    parsed = f"SELECT {_jsonb('i.body')} AS body, {_jsonb('i.metadata')} AS metadata"
    source = f"{SCHEMA}.items i\nCROSS JOIN LATERAL ({parsed} OFFSET 0) j{join}"
    more = {"metadata": "j.metadata", "updated_at": _time("i.updated_at")}
    live = f"(i.expires_at IS NULL OR {_time('i.expires_at')} > statement_timestamp())"
    kept = {
        "note": f"(i.position IS NOT NULL OR {_is_kept('i.at', kind)})",  # A pinned note stays.
        "summary": _is_kept(_OLDEST_TURN, "message"),
    }.get(kind, _is_kept("i.at", kind))
    shown = f"i.kind = '{kind}' AND {live} AND {kept}{where}"
    return _select("i", id, columns | more, source, shown)


def _links(kind: str, **columns: str) -> str:
    source = f"{SCHEMA}.links l" + "".join(
        f"\nJOIN {SCHEMA}.items {end} ON ({end}.owner, {end}.space, {end}.id) = "
        f"(l.owner, l.space, l.{end})"
        for end in ("source", "target")
    )
    more = {"weight": "l.weight", "properties": _jsonb("l.properties")}
    id = "l.source || ':' || l.type || ':' || l.target"
    kept = _is_kept("least(source.at, target.at)", kind)
    shown = f"NOT l.derived AND source.kind = '{kind}' AND {kept}"
    return _select("l", id, columns | more, source, shown)


def _text(field: str) -> str:
    return f"j.body ->> '{field}'"


def _json(field: str) -> str:
    return f"j.body -> '{field}'"


_KEY_OR_ID = "coalesce(i.key, i.id)"
_SELECTS = {
    "conversation_buffers": _items(
        "message",
        where=" AND i.parent = 'default'",
        message_order="i.position",
        role=_text("role"),
        content=_text("content"),
    ),
    "embeddings": _items(
        "note",
        join=f"\nLEFT JOIN {SCHEMA}.passages p"
        " ON (p.owner, p.space, p.item_id, p.number) = (i.owner, i.space, i.id, 0)",
        content=_text("text"),
        embedding="p.vector",
    ),
    "entities": _items(
        "entity", name=_text("name"), entity_type=_text("type"), properties=_json("properties")
    ),
    "entity_relationships": _links(
        "entity",
        source_entity_id="l.source",
        target_entity_id="l.target",
        relationship_type="l.type",
    ),
    "memory_data": _items(
        "working",
        key="i.key",
        value=_json("value"),
        expires_at=_time("i.expires_at"),
    ),
    "conversation_summaries": _items(
        "summary",
        conversation="i.parent",
        summary=_text("text"),
        key_points=_json("key_points"),
        topics=_json("topics"),
        entities=_json("entities"),
    ),
    "document_store": _items(
        "document",
        document_id=_KEY_OR_ID,
        content=_text("text"),
        title=_text("title"),
        description=_text("description"),
        category=_text("category"),
        tags=_json("tags"),
    ),
    "episodic_memory": _items(
        "episode",
        action=_text("action"),
        actor=_text("actor"),
        object=_text("object"),
        context=_json("context"),
        outcome=_json("outcome"),
        importance=f"({_text('importance')})::float8",
        timestamp=_time("i.at"),
    ),
    "knowledge_facts": _items(
        "fact",
        subject=_text("subject"),
        predicate=_text("predicate"),
        object=_text("object"),
        confidence=f"({_text('confidence')})::float8",
        source=_text("source"),
        domain=_text("domain"),
        timestamp=_time("i.at"),
        ended_at=f"({_text('ended_at')})::timestamptz",
        rule_id=_text("rule_id"),
    ),
    "knowledge_rules": _items(
        "rule",
        name=_text("name"),
        conditions=_json("when"),
        actions=_json("then"),
        priority=f"({_text('priority')})::bigint",
        active=f"({_text('active')})::boolean",
    ),
    "graph_nodes": _items(
        "graph_node",
        id=_KEY_OR_ID,
        label=_text("name"),
        type=_text("type"),
        properties=_json("properties"),
    ),
    "graph_relationships": _links(
        "graph_node", source="source.key", target="target.key", type="l.type"
    ),
}

#: They run with the reader's own rights, so row-level security on the tables holds for them too.
#: Replacing a view keeps its grants, but can only add columns at its end.
CREATE_VIEWS = [
    f"CREATE INDEX IF NOT EXISTS spaces_by_view ON {SCHEMA}.spaces ({_user_id('owner')})",
    *(
        f"CREATE OR REPLACE VIEW {SCHEMA}.{name} WITH (security_invoker = true) AS\n{select}"
        for name, select in _SELECTS.items()
    ),
]
