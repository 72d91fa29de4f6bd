import json
import re
import signal
import subprocess
import sys

import httpx2
import jwt
import pytest
from typer.testing import CliRunner

from tests.support.commands import call_wellkept
from tests.support.processes import start_python
from wellkept import InvalidInput, Unavailable
from wellkept.cli import app
from wellkept.server import serving


def keys(*arguments):
    """In this process, which spares a start-up."""
    result = CliRunner().invoke(app, ["keys", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(("options", "supabase_status"), [([], 401), (["--supabase"], 200)])
def test_serve_with_keys_that_come_and_go(tmp_path, monkeypatch, options, supabase_status):
    monkeypatch.setenv("WELLKEPT_URL", str(tmp_path / "store.db"))
    monkeypatch.setenv("WELLKEPT_EMBEDDER", "none")
    monkeypatch.setenv("SUPABASE_JWT_SECRET", "s" * 32)
    command = [sys.executable, "-m", "wellkept", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert "new, empty store" in server.stderr.readline()
            link = next(line.strip() for line in server.stderr if "http://" in line)
            url, token = re.fullmatch(r"(http://127\.0\.0\.1:\d+)/#token=(\w+)", link).groups()

            def me(token):
                headers = {"Authorization": f"Bearer {token}"}
                return httpx2.get(f"{url}/v1/me", headers=headers, timeout=60, trust_env=False)

            assert me(token).json().items() >= {"user": None, "credential": "link"}.items()
            claims = {"sub": "bo", "aud": "authenticated", "exp": 2**33}
            assert me(jwt.encode(claims, "s" * 32)).status_code == supabase_status
            [key] = keys("create", "--user", "ada").splitlines()
            assert me(key).json().items() >= {"user": "ada", "credential": "key"}.items()

            secret = key.rpartition("_")[2]
            assert not any(secret.encode() in file.read_bytes() for file in tmp_path.glob("store*"))
            listed = keys("list", "--json")
            assert secret not in listed
            keys("revoke", json.loads(listed)[0]["id"])
            assert me(key).status_code == 401
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.communicate(timeout=60)[1]
    assert server.returncode == 0


def test_a_server_that_others_reach_logs_no_sign_in_link(monkeypatch):
    monkeypatch.setenv("WELLKEPT_EMBEDDER", "none")
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    command = ["serve", "--db", ":memory:", "--port", "0", "--allow-host", "memory.example.com"]
    log = CliRunner().invoke(app, command, catch_exceptions=False).stderr
    assert ("wellkept keys create" in log, "#token=" in log) == (True, False)


def test_asking_for_supabase_without_its_variables_is_refused():
    with pytest.raises(InvalidInput, match="set SUPABASE_URL or SUPABASE_JWT_SECRET"):
        CliRunner().invoke(app, ["serve", "--supabase"], catch_exceptions=False)


@pytest.mark.parametrize("whose", [[], ["--admin", "--user", "ada"]])
def test_a_key_is_for_one_user_or_an_administrator(whose):
    with pytest.raises(InvalidInput, match="either --user NAME or --admin"):
        keys("create", *whose)


def test_a_port_in_use_gets_a_message():
    with (
        serving.listen("127.0.0.1", 0) as taken,
        pytest.raises(Unavailable, match="Choose another --host or --port"),
    ):
        serving.listen(*taken.getsockname())


@pytest.mark.parametrize(
    "mistake", ["--host=", "--allow-host=", "--allow-host=https://example.com", "--allow-host=*"]
)
def test_a_host_that_is_no_name_is_refused(mistake):
    result = call_wellkept("serve", "--port", 0, "--db", ":memory:", mistake)

    assert result.returncode == 2
    assert f"Error: {mistake.partition('=')[0]} " in result.stderr


@pytest.mark.parametrize("command", ["serve", "mcp"])
def test_a_missing_extra_says_how_to_install_it(command):
    code = """
        import sys
        sys.modules.update(dict.fromkeys(["fastapi", "jwt", "mcp", "uvicorn"]))
        from wellkept.cli import main
        main()
    """
    process = start_python(code, command, stderr=subprocess.PIPE)

    assert "pip install 'wellkept[server]'" in process.communicate(timeout=60)[1]
    assert process.returncode == 1
