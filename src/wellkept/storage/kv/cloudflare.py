"""What KV and D1 share: Cloudflare's REST API, and values as text."""

import re
from typing import Any

from wellkept.common import settings
from wellkept.errors import InvalidInput, Unavailable
from wellkept.providers.http import HttpClient, Refused

_TOKEN = "CLOUDFLARE_API_TOKEN"
_IDS = re.compile(r"([\w-]{1,64})/([\w-]{1,64})/?", re.ASCII)


class Api(HttpClient):
    """The routes of one namespace or database, which is the `resource`."""

    def __init__(self, url: str, service: str, resource: str, route: str) -> None:
        scheme, _, ids = url.partition("://")
        if (found := _IDS.fullmatch(ids)) is None:
            raise InvalidInput(
                f"A URL for {service} is {scheme}://ACCOUNT_ID/{resource.upper()}_ID. "
                f"The token goes in {_TOKEN}."
            )
        if (token := settings.setting(_TOKEN)) is None:
            raise Unavailable(f"{service} needs an API token. Set {_TOKEN}.")
        root = settings.setting("CLOUDFLARE_BASE_URL") or "https://api.cloudflare.com/client/v4"
        self.location = f"{root.rstrip('/')}/accounts/{found[1]}/{route}/{found[2]}/"
        self._remedies = {
            403: f"Check that {_TOKEN} may edit this account's {service}.",
            404: f"Check the ids in the URL, and that the {resource} exists.",
        }
        super().__init__(service, self.location, key=token, key_name=_TOKEN)

    def call(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        """The envelope of a successful answer, with its `result`."""
        try:
            answer = self.json(method, path, **options)
        except Refused as error:
            if remedy := self._remedies.get(error.status):
                raise Refused(f"{str(error).rstrip('.')}. {remedy}", error.status) from None
            raise
        if not (isinstance(answer, dict) and answer.get("success") and "result" in answer):
            raise self.failure(f"did not report success: {self.quote(answer)}")
        return answer
