"""The real service on a loopback port, in a thread of the test's process."""

import threading
from contextlib import ExitStack, contextmanager

import httpx2

from tests.support.servers import wait_until
from wellkept.auth.credentials import Credentials
from wellkept.server import serving
from wellkept.server.app import create_app


class Service:
    def __init__(self, db, url, link_token, stack):
        self.db = db
        self.url = url
        self.link = f"{url}/#token={link_token}"
        self._stack = stack

    def key(self, user):
        """A new key for a user, or for an administrator if None."""
        return self.db._keys.create(user)[0]

    def client(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = httpx2.Client(
            base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False
        )
        return self._stack.enter_context(client)

    def client_of(self, user):
        return self.client(self.key(user))


@contextmanager
def running_service(db, *, supabase=None, **options):
    credentials = Credentials(db._keys, supabase)
    server = serving.create_server(create_app(db, credentials, **options))
    with serving.listen("127.0.0.1", 0) as listener:
        url = serving.url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: server.started, "the service")
            with ExitStack() as stack:
                yield Service(db, url, credentials.link_token, stack)
        finally:
            server.should_exit = True
            thread.join()


def error_of(response):
    """An error's status and code, having checked that it has the one shape."""
    assert response.headers["content-type"] == "application/json"
    [(name, error)] = response.json().items()
    assert (name, list(error)) == ("error", ["code", "message"])
    return response.status_code, error["code"]


def result_of(response):
    assert response.status_code == 200, response.text
    return response.json()
