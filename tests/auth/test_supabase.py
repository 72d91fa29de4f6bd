"""Tokens as Supabase makes them. Its JWKS endpoint is a loopback stand-in."""

import base64
import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

import wellkept
from tests.support.fake_apis import FakeApi, Reply, error
from tests.support.service import error_of, result_of, running_service
from wellkept import Unavailable, limits
from wellkept.auth.callers import Unauthenticated
from wellkept.auth.supabase import SupabaseTokens

SECRET = "the project's secret, which is long enough for any of the HMAC algorithms"
USER = "5f0c2c1e-8d6b-4c57-9a53-2f4f6f1f7a10"
KEYS = {
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "RS256": rsa.generate_private_key(65537, 2048),
}


class Project(FakeApi):
    published = ("ES256", "RS256")

    def answer(self, request):
        if request.path != "/auth/v1/.well-known/jwks.json":
            return error(404)
        keys = [
            jwt.get_algorithm_by_name(name).to_jwk(KEYS[name].public_key(), as_dict=True)
            | {"kid": name, "alg": name, "use": "sig"}
            for name in self.published
        ]
        return Reply({"keys": keys})


@pytest.fixture
def project():
    with Project() as running:
        yield running


@pytest.fixture
def tokens(project):
    return SupabaseTokens(secret=SECRET, url=project.url)


def token(algorithm="HS256", key=None, kid=None, **changes):
    claims = {"sub": USER, "aud": "authenticated", "role": "authenticated", "is_anonymous": False}
    claims |= {"exp": int(time.time()) + 3600, "iat": int(time.time()) + 5} | changes
    return jwt.encode(
        {name: value for name, value in claims.items() if value is not None},
        None if algorithm == "none" else key or KEYS.get(algorithm, SECRET),
        algorithm,
        {"kid": kid or algorithm},
    )


def with_header(header):
    return f"{base64.urlsafe_b64encode(header.encode()).decode().rstrip('=')}.e30.e30"


REFUSED = {
    "anonymous": token(is_anonymous=True),
    "anonymous, by a published key": token("ES256", is_anonymous=True),
    "expired": token(exp=1),
    "expired, with a published key": token("ES256", exp=1),
    "unsigned": token("none"),
    "signature cut off": token().rpartition(".")[0] + ".",
    "another secret": token(key=SECRET.upper()),
    "another private key": token("ES256", ec.generate_private_key(ec.SECP256R1())),
    "an unknown key": token("ES256", kid="other"),
    "a key of another algorithm": token("ES256", kid="RS256"),
    "another algorithm": token("HS512"),
    "no expiry": token(exp=None),
    "not yet valid": token(nbf=2**40),
    "no user": token(sub=None),
    "an empty user": token(sub=""),
    "a user with NUL": token(sub="a\0"),
    "no audience": token(aud=None),
    "another audience": token(aud="other"),
    "anon": token(role="anon"),
    "service": token(role="service_role"),
    "not a token": "a.b.é",
    "a key id that is a list": with_header(json.dumps({"alg": "ES256", "kid": []})),
    "an algorithm that is a dict": with_header(json.dumps({"alg": {}})),
    "a header nested deeply": with_header("[" * 20_000),
}


@pytest.mark.parametrize("algorithm", ["HS256", "ES256", "RS256"])
def test_the_subject_is_the_user(tokens, algorithm):
    assert tokens.user_of(token(algorithm)) == USER


@pytest.mark.parametrize("fault", REFUSED)
def test_a_bad_token_is_nobody(tokens, fault):
    with pytest.raises(Unauthenticated):
        tokens.user_of(REFUSED[fault])


def test_without_a_secret_no_token_is_taken_as_signed_by_one(project):
    with pytest.raises(Unauthenticated):
        SupabaseTokens(secret=None, url=project.url).user_of(token())


def test_keys_are_fetched_seldom_and_follow_a_rotation(project, tokens, monkeypatch):
    project.published = ["ES256"]
    for _ in range(5):
        tokens.user_of(token("ES256"))
        with pytest.raises(Unauthenticated):
            tokens.user_of(token("RS256"))
    assert len(project.requests) == 1

    monkeypatch.setattr(limits, "JWKS_PAUSE_SECONDS", 0)
    project.published = ["RS256"]
    assert tokens.user_of(token("RS256")) == USER
    project.published = []
    for _ in range(2):
        with pytest.raises(Unauthenticated):
            tokens.user_of(token("ES256"))


@pytest.mark.parametrize("reply", [error(500), Reply(b"<html>")], ids=["error", "not JSON"])
def test_an_outage_is_not_blamed_on_the_token(project, tokens, monkeypatch, reply):
    project.script(reply)
    for _ in range(3):
        with pytest.raises(Unavailable, match="SUPABASE_URL"):
            tokens.user_of(token("ES256"))
    assert len(project.requests) == 1

    monkeypatch.setattr(limits, "JWKS_PAUSE_SECONDS", 0)
    assert tokens.user_of(token("ES256")) == USER


def test_the_service_takes_tokens_as_the_environment_says(project, monkeypatch):
    monkeypatch.setenv("SUPABASE_JWT_SECRET", SECRET)
    monkeypatch.setenv("SUPABASE_URL", f"{project.url}/")
    with (
        wellkept.connect(":memory:", embedder="none") as db,
        running_service(db, supabase=SupabaseTokens.from_settings()) as service,
    ):
        note = result_of(service.client(token()).post("/v1/notes", json={"text": "peanuts"}))

        assert db.memory(USER).get(note["id"]).text == "peanuts"
        assert result_of(service.client(token("ES256")).get("/v1/notes")) == [note]
        assert error_of(service.client(token()).get("/metrics")) == (403, "forbidden")
        for fault in ("expired", "unsigned", "another secret", "anonymous"):
            response = service.client(REFUSED[fault]).get("/v1/notes")
            assert error_of(response) == (401, "unauthenticated")
