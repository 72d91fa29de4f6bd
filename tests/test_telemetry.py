"""Spans and metrics. A provider can be set only once in a process, so they run in another."""

import json
import pkgutil

import pytest

from tests.support.processes import run_python
from wellkept.common import telemetry

SECRET = "s3cret"
SCRIPT = """
    import asyncio, contextlib, json, wellkept
    from opentelemetry import metrics, trace
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import InMemoryMetricReader
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from wellkept.common.telemetry import front_door, observed

    @front_door
    class Door:
        async def knock(self):
            with contextlib.suppress(wellkept.NotFound):
                await memory.notes.aupdate("s3cret id", text="s3cret")

        @observed
        def stream(self):
            yield from range(3)

    db = wellkept.connect(":memory:", embedder="none")
    memory = db.memory("s3cret user", "s3cret space")
    memory.remember("Before there is a provider")

    spans, reader, provider = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    metrics.set_meter_provider(MeterProvider([reader]))

    with trace.get_tracer("app").start_as_current_span("request"):
        memory.remember("s3cret text", key="s3cret key", metadata={"s3cret": "s3cret"})
        asyncio.run(memory.arecall("s3cret query"))
        memory.episodes.list()
        asyncio.run(Door().knock())
        for _ in Door().stream():
            memory.notes.list()
            break
        wellkept.connect(":memory:", embedder="none")
    spans = [json.loads(span.to_json()) for span in spans.get_finished_spans()]
    print(json.dumps([spans, json.loads(reader.get_metrics_data().to_json())]))
"""


@pytest.fixture(scope="module")
def exported():
    return run_python(SCRIPT)


def points(exported, name):
    [scope] = json.loads(exported)[1]["resource_metrics"][0]["scope_metrics"]
    [metric] = [metric for metric in scope["metrics"] if metric["name"] == name]
    return metric["data"]["data_points"]


def test_each_operation_is_one_span_under_its_callers(exported):
    spans = json.loads(exported)[0]
    names = {span["context"]["span_id"]: span["name"] for span in spans}

    assert [(span["name"], names.get(span["parent_id"])) for span in spans] == [
        ("wellkept.Memory.remember", "request"),
        ("wellkept.Memory.recall", "request"),
        ("wellkept.Episodes.list", "request"),
        ("wellkept.Notes.update", "wellkept.Door.knock"),
        ("wellkept.Door.knock", "request"),
        ("wellkept.Notes.list", "request"),
        ("wellkept.Door.stream", "request"),
        ("wellkept.connect", "request"),
        ("request", None),
    ]


def test_each_operation_is_timed_and_a_failure_is_counted(exported):
    failed = {"wellkept.operation": "Notes.update", "error.type": "NotFound"}
    spans = json.loads(exported)[0]
    durations = points(exported, "wellkept.operation.duration")

    assert [(point["count"], point["sum"] > 0) for point in durations] == [(1, True)] * 8
    [errors] = points(exported, "wellkept.operation.errors")
    assert (errors["attributes"], errors["value"]) == (failed, 1)
    assert [s["attributes"] for s in spans if s["status"]["status_code"] == "ERROR"] == [failed]


def test_nothing_of_the_users_is_exported_not_even_by_an_error(exported):
    assert SECRET not in exported


def test_without_a_provider_the_api_is_not_even_imported():
    code = """
        import sys, wellkept
        wellkept.connect(":memory:", embedder="none").memory("ada").remember("Hello")
        print("opentelemetry.trace" in sys.modules)
    """
    assert run_python(code) == "False\n"


@pytest.mark.parametrize(
    "method",
    [
        "nodes:EntityMemory.store",
        "nodes:MemoryNodeExecutor.execute",
        "integrations.adk:WellkeptSessionService.append_event",
        "integrations.adk:WellkeptMemoryService.search_memory",
        "integrations.openai_agents:WellkeptSession.add_items",
        "integrations.langgraph:WellkeptSaver.list",
        "integrations.langgraph:WellkeptSaver.put",
        "integrations.langgraph:WellkeptStore.batch",
    ],
)
def test_front_doors_are_operations(method):
    assert pkgutil.resolve_name(f"wellkept.{method}").__code__.co_filename == telemetry.__file__


def test_the_span_of_a_context_has_the_ids_that_it_quoted_and_no_text():
    script = SCRIPT.replace("memory.episodes.list()", 'print(memory.context("text").hits[0].id)')
    id, exported = run_python(script).splitlines()

    [span] = (s for s in json.loads(exported)[0] if s["name"] == "wellkept.Memory.context")
    assert span["attributes"]["wellkept.quoted_ids"][0] == id
    assert SECRET not in exported
