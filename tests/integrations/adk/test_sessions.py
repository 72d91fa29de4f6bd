import asyncio
import random
from datetime import UTC, datetime
from itertools import count

import pytest
from google.adk.errors import StaleSessionError
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event, EventActions
from google.adk.platform import time as adk_time
from google.adk.sessions import Session
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types

import wellkept
from tests.support.adk import ADA, says
from tests.support.hosted_postgres import isolate
from tests.support.postgres import temporary_database
from tests.support.processes import run_python
from wellkept.integrations.adk import WellkeptSessionService

KEYS = [f"{scope}{name}" for scope in ("", "app:", "user:", "temp:") for name in ("a", 'b."$')]
VALUES = [None, 1, 1.0, 0.1 + 0.2, True, "é😀", [1, None], {"x": {"y": None}}, {"z": 1}, 2**62]
RICH_VALUES = [datetime(2026, 5, 3, tzinfo=UTC), b"bytes", (1, 2)]
PARTS = [
    types.Part(text="Hello"),
    types.Part(text=""),
    types.Part(text="Hmm", thought=True, thought_signature=b"\xff\x00"),
    types.Part.from_bytes(data=b"\x89PNG\xff", mime_type="image/png"),
    types.Part.from_function_call(name="f", args={"a": None, "b": [1.0, {"c": 2}]}),
    types.Part.from_function_response(name="f", response={"result": None}),
    types.Part(function_response=types.FunctionResponse(name="f", scheduling="SILENT")),
]


class Script:
    """Random calls, each made of two services. Their clock is the script's."""

    def __init__(self, seed):
        self.dice, self.now, self.serials = random.Random(seed), 1_700_000_000.0, count()
        #: Sessions that the two services returned, in pairs. Some have gone stale.
        self.held = []

    def state(self):
        keys = self.dice.sample(KEYS, self.dice.randrange(4))
        return {key: self.dice.choice(VALUES + RICH_VALUES) for key in keys}

    def event(self):
        dice = self.dice
        self.now += dice.random()
        content = types.Content(role=dice.choice(["user", None]), parts=dice.sample(PARTS, 2))
        return Event(
            id=f"e{next(self.serials)}",
            author="agent",
            timestamp=self.now,
            partial=dice.choice([None, None, False, True]),
            content=dice.choice([content, content, None]),
            long_running_tool_ids=dice.choice([None, {"call"}]),
            actions=EventActions(state_delta=self.state()),
        )

    def next_call(self):
        """A function of a service and its place in the pairs."""
        dice, self.now = self.dice, self.now + 1
        user = {"app_name": dice.choice("AB"), "user_id": dice.choice(["ada", "bo"])}
        one = user | {"session_id": dice.choice(["s", " s ", "t"])}
        if self.held and dice.random() < 0.5:
            pair = dice.choice(self.held[-3:])
            events = [self.event() for _ in range(dice.randrange(4))]
            return lambda service, side: _append(service, pair[side], events)
        config = GetSessionConfig(
            num_recent_events=dice.choice([None, None, 0, 1, 3]),
            after_timestamp=dice.choice([None, None, self.now - dice.randrange(30)]),
        )
        method, arguments = dice.choices(
            [
                ("create_session", one | {"state": self.state()}),
                ("get_session", one | {"config": config}),
                ("list_sessions", dice.choice([user, user | {"user_id": None}])),
                ("get_user_state", user),
                ("delete_session", one),
            ],
            weights=[3, 5, 2, 1, 1],
        )[0]
        return lambda service, side: getattr(service, method)(**arguments)


async def _append(service, session, events):
    events = [event.model_copy(deep=True) for event in events]
    if len(events) == 1:
        return [await service.append_event(session, events[0]), session]
    return [*await service.append_events(session, events), session]


def comparable(value):
    """As text where that tells more, since 1, 1.0 and True are equal."""
    if isinstance(value, list):
        return [comparable(member) for member in value]
    if isinstance(value, Session):
        fields = value.model_dump(exclude={"events", "state"})
        return fields, comparable(value.state), value.events, repr(value.events)
    if isinstance(value, dict):
        return {key: repr(member) for key, member in value.items()}
    return comparable(value.sessions) if hasattr(value, "sessions") else value


@pytest.mark.parametrize("seed", range(3))
async def test_it_behaves_as_adks_own_service_does(sessions, seed):
    script, services = Script(seed), (sessions, SqliteSessionService(":memory:"))
    adk_time.set_time_provider(lambda: script.now)
    seen = set()
    try:
        for _ in range(200):
            call, results = script.next_call(), []
            for side, service in enumerate(services):
                try:
                    results.append(await call(service, side))
                except (AlreadyExistsError, SessionNotFoundError, StaleSessionError) as error:
                    results.append(type(error))
                    seen.add(type(error))
            assert comparable(results[0]) == comparable(results[1])
            if isinstance(results[0], Session):
                script.held.append(results)
    finally:
        adk_time.reset_time_provider()
        await services[1].close()
    assert seen >= {AlreadyExistsError, StaleSessionError}


async def reloaded(sessions, session, **config):
    return await sessions.get_session(
        **ADA, session_id=session.id, config=GetSessionConfig(**config)
    )


async def test_events_keep_their_order_and_a_lone_writer_is_never_stale(sessions):
    session = await sessions.create_session(**ADA)
    times = [2e9 + 0.1234567, 5.0, 5.0, 1e9, 2e9]
    for n, timestamp in enumerate(times):
        await sessions.append_event(session, says(str(n), timestamp=timestamp))
    assert (await reloaded(sessions, session)).events == session.events
    recent = await reloaded(sessions, session, after_timestamp=1e9, num_recent_events=2)
    assert [event.timestamp for event in recent.events] == [1e9, 2e9]


async def test_another_writer_makes_a_session_stale_whatever_its_clock(sessions):
    session = await sessions.create_session(**ADA)
    await sessions.append_event(await reloaded(sessions, session), says("First", timestamp=1))
    with pytest.raises(StaleSessionError):
        await sessions.append_event(session, says("Second", state={"a": 1, "app:a": 1}))
    assert session.events == []
    assert (await reloaded(sessions, session)).state == {}


async def test_a_session_that_went_through_json_is_judged_by_its_time(sessions):
    created = await sessions.create_session(**ADA)
    first, second = (Session.model_validate_json(created.model_dump_json()) for _ in range(2))
    await sessions.append_event(first, says("First"))
    with pytest.raises(StaleSessionError):
        await sessions.append_event(second, says("Second"))


async def test_appends_through_one_object_may_overlap_or_be_cancelled(sessions):
    session = await sessions.create_session(**ADA)
    events = [says(str(n), state={"n": n}) for n in range(10)]
    tasks = [asyncio.create_task(sessions.append_event(session, event)) for event in events]
    await asyncio.sleep(0)
    tasks[0].cancel()
    await asyncio.gather(*tasks[1:])
    assert (await reloaded(sessions, session)).events == session.events == events


async def test_users_who_write_app_state_at_once_lose_none(sessions):
    async def write(user):
        session = await sessions.create_session(app_name="app", user_id=user)
        for n in range(5):
            await sessions.append_event(session, says("x", state={f"app:{user}{n}": n}))

    await asyncio.gather(*map(write, "abcd"))
    assert len((await sessions.create_session(**ADA)).state) == 20


async def test_a_repeated_event_is_stored_once_and_never_overwritten(sessions):
    session, event = await sessions.create_session(**ADA), says("Hello")
    await sessions.append_events(session, [event, event])
    await sessions.append_event(session, event)
    with pytest.raises(wellkept.Conflict):
        await sessions.append_events(session, [says("New"), says("Other", id=event.id)])
    assert (await reloaded(sessions, session)).events == session.events == [event]


async def test_odd_values_come_back(sessions):
    odd = "NUL \0, a lone surrogate \ud800"
    session = await sessions.create_session(**ADA, state={"first": odd, "large": 10**30})
    await sessions.append_event(session, says(odd, state={"user:second": odd}))
    loaded = await reloaded(sessions, session)
    assert loaded.events == session.events
    assert loaded.state == {"first": odd, "large": 10**30, "user:second": odd}


async def test_loaded_events_share_nothing(sessions):
    session = await sessions.create_session(**ADA)
    await sessions.append_events(session, [says("One"), says("Two")])
    first, second = (await reloaded(sessions, session)).events
    first.content.parts[0].thought = True
    assert second == session.events[1]
    assert (await reloaded(sessions, session)).events == session.events


async def test_erasing_takes_sessions_and_user_state_and_leaves_the_apps(sessions, keyword_db):
    state = {"own": 1, "user:theme": "dark", "app:motd": "Hello"}
    session = await sessions.create_session(**ADA, state=state)
    await sessions.append_event(session, says("Hello"))
    other = await sessions.create_session(app_name="app", user_id="bo", state=state)
    assert keyword_db.erase("ada") == {"session": 1, "session_event": 1, "session_state": 1}
    assert await sessions.get_user_state(**ADA) == {}
    assert (await sessions.list_sessions(app_name="app")).sessions == [other]
    with pytest.raises(SessionNotFoundError):
        await sessions.append_event(session, says("Still there?"))


async def test_a_store_with_sessions_is_understood_without_adk(tmp_path):
    service = WellkeptSessionService(tmp_path / "store.db")
    await service.create_session(**ADA)
    await service.close()
    script = """
        import sys, wellkept
        from wellkept.items.status import store_status
        print(store_status(wellkept.connect(sys.argv[1])._store).items, "google.adk" in sys.modules)
        sys.modules["google.adk"] = None
        try:
            import wellkept.integrations.adk
        except ImportError as error:
            print(error)
    """
    output = run_python(script, tmp_path / "store.db")
    assert "{'session': 1} False" in output
    assert "pip install 'wellkept[adk]'" in output


@pytest.mark.parametrize("uri", ["wellkept://{}", "wellkept+sqlite:///{}", "sqlite:///{}", "x://"])
async def test_the_uris_of_a_services_file(tmp_path, monkeypatch, uri):
    if uri == "x://":
        monkeypatch.setenv("WELLKEPT_URL", str(tmp_path / "store.db"))
    await WellkeptSessionService(uri=uri.format(tmp_path / "store.db"), agents_dir=".").close()
    assert (tmp_path / "store.db").exists()


async def test_sessions_survive_export_and_import(sessions, keyword_db, tmp_path):
    session = await sessions.create_session(**ADA, state={"a": 1, "user:b": 2, "app:c": 3})
    await sessions.append_events(session, [says("One"), says("Two")])
    keyword_db.export(tmp_path / "all.jsonl")
    with wellkept.connect(":memory:", embedder="none") as copy:
        copy.import_file(tmp_path / "all.jsonl")
        copied = WellkeptSessionService(copy)
        assert await reloaded(copied, session) == session
        await copied.append_event(session, says("Three"))
        assert (await reloaded(copied, session)).events == session.events


async def test_app_state_is_shared_under_row_level_security(postgres_server):
    with temporary_database(postgres_server) as url:
        isolate(url)
        with wellkept.connect(url, embedder="none") as db:
            service = WellkeptSessionService(db)
            session = await service.create_session(**ADA, state={"user:own": 1})
            await service.append_event(session, says("Hello", state={"app:shared": 2}))
            other = await service.create_session(app_name="app", user_id="bo")
            assert other.state == {"app:shared": 2}
            assert len((await service.list_sessions(app_name="app")).sessions) == 2
