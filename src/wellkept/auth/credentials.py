"""Authenticates bearer tokens: API keys, the sign-in link and Supabase tokens."""

import hmac
import secrets
import time

from wellkept import limits
from wellkept.auth.callers import Caller, Unauthenticated
from wellkept.auth.keys import PREFIX, Keys
from wellkept.auth.supabase import SupabaseTokens


class Credentials:
    def __init__(self, keys: Keys, supabase: SupabaseTokens | None) -> None:
        self._keys = keys
        self._supabase = supabase
        #: An administrator's token for the sign-in link. It is never stored, and since the link
        #: may end up in a log, it expires.
        self.link_token = secrets.token_hex(24)
        self._link_expires_at = time.time() + limits.SIGN_IN_LINK_SECONDS

    def identify(self, token: str) -> Caller:
        if token.startswith(PREFIX):
            if key := self._keys.verify(token):
                return Caller(user=key.user, credential="key", read=key.read, write=key.write)
            raise Unauthenticated("The key is not valid. It may have been revoked.")
        if hmac.compare_digest(token.encode(), self.link_token.encode()):
            if time.time() < self._link_expires_at:
                return Caller(user=None, credential="link")
            raise Unauthenticated("The sign-in link has expired. Sign in with an API key.")
        if self._supabase and "." in token:
            return Caller(user=self._supabase.user_of(token), credential="supabase")
        raise Unauthenticated("The token is neither an API key nor this server's sign-in link.")
