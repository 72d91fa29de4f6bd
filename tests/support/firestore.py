"""Google's Firestore emulator. One serves the whole session, and each test has its own project."""

import os
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.servers import free_port, is_listening, wait_until

_JAR = "platform/cloud-firestore-emulator/cloud-firestore-emulator.jar"
_MAIN = "com.google.cloud.datastore.emulator.firestore.CloudFirestore"
# .ci/run allows this one reason for a skip, since no package registry serves the emulator.
_ABSENT = "Google's Firestore emulator is not installed, and FIRESTORE_EMULATOR_HOST is not set"


def installed_emulator():
    """Find it where Debian's package or `gcloud components install` puts it."""
    homes = [Path("/usr/lib/google-cloud-sdk")]
    if gcloud := shutil.which("gcloud"):
        homes.append(Path(gcloud).resolve().parents[1])
    return next((home / _JAR for home in homes if (home / _JAR).is_file()), None)


@pytest.fixture(scope="session")
def firestore_emulator():
    """Yield the address of the emulator that is running already, or of a new one on loopback."""
    if host := os.environ.get("FIRESTORE_EMULATOR_HOST"):
        yield host
        return
    if (jar := installed_emulator()) is None:
        pytest.skip(_ABSENT)
    if (java := shutil.which("java")) is None:
        pytest.skip("the Firestore emulator needs java on PATH")
    port = free_port()
    options = "-Duser.language=en", "-XX:TieredStopAtLevel=1"  # It starts sooner if not optimised.
    command = [java, *options, "-cp", jar, _MAIN, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(port) or server.poll() is not None, "the emulator", 180)
            assert server.poll() is None, "the Firestore emulator did not start"
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture
def firestore_url(firestore_emulator, monkeypatch):
    """An empty database in Google's emulator, which child processes reach too."""
    monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", firestore_emulator)
    monkeypatch.setenv("no_grpc_proxy", firestore_emulator.rpartition(":")[0])
    return f"firestore://p{secrets.token_hex(4)}/policies-db"


@pytest.fixture
def firestore_client(firestore_url):
    """Google's own client on that database, as another program would use it."""
    from google.cloud.firestore import Client

    project, database = firestore_url.split("/")[2:]
    return Client(project=project, database=database)
