"""Routes for those who run the service: health, metrics, and the store's policy."""

import anyio
from fastapi import FastAPI, Request, Response

from wellkept.api.database import Database
from wellkept.auth.callers import Forbidden
from wellkept.errors import Unavailable
from wellkept.server import metrics
from wellkept.server.api import Api
from wellkept.server.scopes import DEFAULT, AdminDatabase, TheCaller


async def health(request: Request) -> dict[str, str]:
    """Whether the database answers. This needs no credential."""
    state = request.app.state
    try:
        await anyio.to_thread.run_sync(state.database.spaces, DEFAULT, limiter=state.health_thread)
    except Unavailable as error:
        raise Unavailable("The database does not answer.") from error
    return {"status": "ok"}


def scrape(request: Request, caller: TheCaller) -> Response:
    """Prometheus metrics, for any API key."""
    if caller.credential == "supabase":
        raise Forbidden("Metrics need an API key.")
    return Response(request.app.state.metrics.render(), media_type=metrics.CONTENT_TYPE)


def add_routes(app: FastAPI) -> None:
    api = Api(app, "policy")
    api.add("GET /policy", Database.policy, on=AdminDatabase)
    api.add("PATCH /policy", Database.set_policy, on=AdminDatabase)
    api.add("POST /sweep", Database.sweep, on=AdminDatabase)

    # With a thread of its own, the health check never waits behind users' requests.
    app.state.health_thread = anyio.CapacityLimiter(1)
    app.get("/healthz", tags=["operations"], operation_id="get_healthz")(health)
    app.head("/healthz", include_in_schema=False)(health)  # Many uptime monitors send HEAD.
    app.get(
        "/metrics",
        tags=["operations"],
        operation_id="get_metrics",
        response_class=Response,
        responses={200: {"content": {"text/plain": {}}}},
    )(scrape)
