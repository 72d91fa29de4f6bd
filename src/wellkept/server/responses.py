"""Results and errors as JSON. Every error is `{"error": {"code": ..., "message": ...}}`."""

from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from wellkept.auth.callers import Forbidden, Unauthenticated
from wellkept.common import values
from wellkept.errors import (
    Conflict,
    InvalidInput,
    LimitExceeded,
    NotFound,
    Unavailable,
    WellkeptError,
)


class BadRequest(WellkeptError):
    pass


class BodyTooLarge(WellkeptError):
    pass


class RequestTimeout(WellkeptError):
    pass


class TooManyRequests(WellkeptError):
    pass


@dataclass(frozen=True, kw_only=True)
class Problem:
    code: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Error:
    error: Problem


class Json(JSONResponse):
    """Serializes as the store does, so that NUL, lone surrogates and big integers survive."""

    def render(self, content: object) -> bytes:
        return values.dump_json(values.json_ready(content)).encode()


# The first match wins, so a subclass comes before its base.
_ERRORS: dict[type[Exception], tuple[int, str]] = {
    BadRequest: (400, "bad_request"),
    Unauthenticated: (401, "unauthenticated"),
    Forbidden: (403, "forbidden"),
    NotFound: (404, "not_found"),
    RequestTimeout: (408, "request_timeout"),
    Conflict: (409, "conflict"),
    BodyTooLarge: (413, "body_too_large"),
    LimitExceeded: (422, "limit_exceeded"),
    InvalidInput: (422, "invalid_input"),
    TooManyRequests: (429, "too_many_requests"),
    Unavailable: (503, "unavailable"),
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "2"},
}


def error_response(error: Exception) -> Json:
    if isinstance(error, HTTPException):
        status = HTTPStatus(error.status_code)
        message = f"{status.phrase}. The routes are listed at /docs."
        return _error(status, status.name.lower(), message, error.headers)
    if isinstance(error, RequestValidationError):
        error = InvalidInput("; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors()))
    for kind, (number, code) in _ERRORS.items():
        if isinstance(error, kind):
            return _error(number, code, str(error), _HEADERS.get(number))
    return _error(500, "internal", "The server failed. Its log has the details.")


def _error(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> Json:
    return Json(Error(error=Problem(code=code, message=message)), status, headers)
