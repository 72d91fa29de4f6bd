"""Reading collections through Google's client, with its errors as ours."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wellkept import limits
from wellkept.common.extras import needs_extra
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput, Unavailable

with needs_extra("firestore"):
    from google.api_core import exceptions, retry
    from google.auth.exceptions import GoogleAuthError
    from google.cloud.firestore import Client

_URL = re.compile(r"firestore://([\w.:-]+)(?:/([\w()-]*))?/?", re.IGNORECASE)
_PASSING = retry.if_exception_type(
    exceptions.DeadlineExceeded, exceptions.InternalServerError, exceptions.ServiceUnavailable
)
_NEVER = retry.Retry(retry.if_exception_type())


class Collections:
    def __init__(self, client: Client) -> None:
        self._client = client

    def has(self, name: str) -> bool:
        """Tried once, so that a server that is not there is reported at once."""
        first = self._client.collection(name).limit(1)
        return bool(first.get(retry=_NEVER, timeout=limits.HTTP_WAIT_SECONDS))

    def documents(
        self, name: str, fields: tuple[str, ...], order: str | None = None
    ) -> Iterator[tuple[str, JsonObject]]:
        """Each one's id and fields. Ordering leaves out those that lack the field."""
        query: Any = self._client.collection(name).select(fields)
        patiently = retry.Retry(_PASSING, timeout=limits.HTTP_RETRY_SECONDS)
        for document in (query.order_by(order) if order else query).stream(retry=patiently):
            yield document.id, document.to_dict() or {}


@contextmanager
def open_collections(url: str) -> Iterator[Collections]:
    """Signs in as Google's client does, or uses the emulator at FIRESTORE_EMULATOR_HOST."""
    if (parts := _URL.fullmatch(url)) is None:
        raise InvalidInput("A Firestore URL is firestore://PROJECT/DATABASE")
    try:
        yield Collections(Client(project=parts[1], database=parts[2] or None))
    except GoogleAuthError as error:
        raise Unavailable(
            "Google's credentials are missing or were refused. Run `gcloud auth "
            "application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."
        ) from error
    except exceptions.GoogleAPIError as error:
        cause = str(error).partition("\n")[0]
        raise Unavailable(f"Can't read {url}: {cause}. It is safe to import again.") from error
