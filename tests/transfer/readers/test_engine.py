import pytest

from tests.support.histories import MAY_3, counts
from tests.support.postgres import run_sql, temporary_database
from wellkept import InvalidInput, WellkeptWarning
from wellkept.nodes import (
    ConversationBufferMemory,
    EntityMemory,
    VectorDatabaseMemory,
    WorkingMemory,
)

COMMON = f"id serial, user_id text DEFAULT 'ada', created_at timestamptz DEFAULT '{MAY_3}'"
NODE = "memory_node_id text DEFAULT 'n1'"
TABLES = f"""
    CREATE EXTENSION vector;
    CREATE TABLE conversation_buffers
        ({COMMON}, {NODE}, message_order int, role text, content text, metadata jsonb);
    CREATE TABLE embeddings ({COMMON}, content text, embedding vector(2), metadata jsonb);
    CREATE TABLE entities ({COMMON}, name text, entity_type text, properties jsonb);
    CREATE TABLE entity_relationships ({COMMON},
        source_entity_id int, target_entity_id int, relationship_type text, properties jsonb);
    CREATE TABLE memory_data
        ({COMMON}, {NODE}, key text, value jsonb, expires_at timestamptz, metadata jsonb);

    INSERT INTO conversation_buffers (message_order, role, content) VALUES
        (10, 'assistant', 'Hello'), (9, 'user', 'Hi'), (10, 'user', 'A race'), (11, NULL, 'Who?');
    INSERT INTO embeddings (content, embedding, metadata) VALUES
        ('Allergic to peanuts', '[1,0]', '{{"memory_node_id": "n2", "document_type": "text"}}');
    INSERT INTO entities (user_id, name, entity_type, properties) VALUES
        ('ada', 'Zoë', 'person', '{{"memory_node_id": "n3", "age": 30}}'),
        ('ada', 'Acme', 'company', '{{"memory_node_id": "n3"}}'),
        ('bob', 'Rival', 'company', '{{"memory_node_id": "n3"}}');
    INSERT INTO entity_relationships (source_entity_id, target_entity_id, relationship_type)
        VALUES (1, 2, 'works_at'), (1, 3, 'spies_on');
    INSERT INTO memory_data (key, value, expires_at) VALUES
        ('step', '{{"n": 1.0}}', '2999-01-01'), ('gone', '1', '2001-01-01');
"""


@pytest.fixture(scope="module")
def engine_url(postgres_server):
    with temporary_database(postgres_server) as url:
        run_sql(url, TABLES)
        yield url


async def test_each_node_finds_its_rows(keyword_db, engine_url):
    for expected in ((9, 0, 3), (0, 9, 3)):
        with pytest.warns(WellkeptWarning, match="conversation_buffers, id 4: .* role"):
            assert counts(keyword_db.import_file(engine_url)) == expected

    buffer = await ConversationBufferMemory("ada", "n1", db=keyword_db).retrieve()
    said = [(message["message_order"], message["content"]) for message in buffer["messages"]]
    assert said == [(9, "Hi"), (10, "Hello"), (11, "A race")]
    assert keyword_db.memory("ada", "n1").conversation().messages()[0].at == MAY_3
    query = {"text": "peanuts", "similarity_threshold": 0}
    [found] = (await VectorDatabaseMemory("ada", "n2", db=keyword_db).retrieve(query))["results"]
    assert found["metadata"] == {"document_type": "text"}
    [zoe] = (await EntityMemory("ada", "n3", db=keyword_db).retrieve({"name": "Zoë"}))["entities"]
    assert zoe["properties"] == {"age": 30}
    assert [link["relationship_type"] for link in zoe["relationships"]] == ["works_at"]
    step = await WorkingMemory("ada", "n1", db=keyword_db).retrieve({"key": "step"})
    assert repr(step["value"]) == "{'n': 1.0}"
    assert run_sql(engine_url, "SELECT to_regnamespace('wellkept')") == [(None,)]


@pytest.mark.parametrize("chosen", ["user", "space"])
def test_users_and_nodes_are_never_merged(store, engine_url, chosen):
    with pytest.raises(InvalidInput, match=f"several {chosen}s"):
        store.import_file(engine_url, **{chosen: "one"})


def test_a_database_without_the_tables_says_so(store, postgres_url):
    with pytest.raises(InvalidInput, match="none of the tables conversation_buffers"):
        store.import_file(postgres_url)
