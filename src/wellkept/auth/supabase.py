"""Verifies Supabase access tokens, against the project's secret or its published keys."""

import logging
import math
import time
from typing import Any, Self

import jwt

from wellkept import limits
from wellkept.auth.callers import Unauthenticated
from wellkept.common import forks, settings, values
from wellkept.errors import InvalidInput, Unavailable

logger = logging.getLogger(__name__)

_AUDIENCE = "authenticated"
_NON_USER_ROLES = ("anon", "service_role")
_PUBLIC_KEY_ALGORITHMS = ("ES256", "RS256", "EdDSA")


class SupabaseTokens:
    def __init__(self, *, secret: str | None, url: str | None) -> None:
        self._secret = secret
        self._published = None if url is None else _PublishedKeys(url)

    @classmethod
    def from_settings(cls) -> Self:
        secret, url = settings.setting("SUPABASE_JWT_SECRET"), settings.setting("SUPABASE_URL")
        if not (secret or url):
            raise InvalidInput("To accept Supabase tokens, set SUPABASE_URL or SUPABASE_JWT_SECRET")
        return cls(secret=secret, url=url)

    def user_of(self, token: str) -> str:
        """Verify a token and return its user's id."""
        try:
            claims = self._verified_claims(token)
            user = values.identifier(claims["sub"], "sub")
        except jwt.ExpiredSignatureError:
            raise Unauthenticated("The token has expired.") from None
        except (jwt.PyJWTError, InvalidInput):
            raise Unauthenticated("The token is not valid for this Supabase project.") from None
        if claims.get("role") in _NON_USER_ROLES:
            raise Unauthenticated("The token is not a signed-in user's.")
        if claims.get("is_anonymous"):  # Anyone can get one with the project's public key.
            raise Unauthenticated("Anonymous sign-ins are not accepted.")
        return user

    def _verified_claims(self, token: str) -> dict[str, Any]:
        # The untrusted header only selects one of our keys, and each key accepts one algorithm.
        header = jwt.get_unverified_header(token)
        key: str | jwt.PyJWK
        if header.get("alg") == "HS256" and self._secret:
            key, algorithm = self._secret, "HS256"
        elif header.get("alg") in _PUBLIC_KEY_ALGORITHMS and self._published:
            key = self._published.get(header.get("kid", ""))
            algorithm = key.algorithm_name
        else:
            raise jwt.InvalidAlgorithmError
        return jwt.decode(
            token,
            key,
            algorithms=[algorithm],
            audience=_AUDIENCE,
            # Checking `iat` would reject a new token if Supabase's clock is ahead of ours.
            options={"require": ["exp", "sub", "aud"], "verify_iat": False},
        )


class _PublishedKeys:
    """A cache of a project's JWKS. Fetches are rate-limited, since any token can trigger one."""

    def __init__(self, project_url: str) -> None:
        if not project_url.startswith(("https://", "http://")):
            raise InvalidInput("SUPABASE_URL must look like https://PROJECT.supabase.co")
        self._client = jwt.PyJWKClient(
            f"{project_url.rstrip('/')}/auth/v1/.well-known/jwks.json",
            cache_jwk_set=False,
            timeout=limits.JWKS_WAIT_SECONDS,
        )
        self._lock = forks.Lock()
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = self._tried_at = -math.inf

    def get(self, id: str) -> jwt.PyJWK:
        if id not in self._keys or self._are_stale():
            with self._lock:
                if time.monotonic() - self._tried_at >= limits.JWKS_PAUSE_SECONDS:
                    self._fetch()
        if self._are_stale():
            raise Unavailable("Supabase's signing keys can't be fetched. Check SUPABASE_URL.")
        if (key := self._keys.get(id)) is None:
            raise jwt.InvalidKeyError
        return key

    def _are_stale(self) -> bool:
        return time.monotonic() - self._fetched_at > limits.JWKS_FRESH_SECONDS

    def _fetch(self) -> None:
        try:
            self._keys = {key.key_id: key for key in self._client.get_jwk_set().keys}
        except jwt.PyJWKSetError:  # A project that signs with its secret publishes none.
            self._keys = {}
        except (jwt.PyJWKClientError, OSError, ValueError) as error:
            logger.warning("Can't fetch Supabase's signing keys: %s", error)
            return
        finally:
            self._tried_at = time.monotonic()
        self._fetched_at = self._tried_at
