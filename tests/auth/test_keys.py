import pytest

from wellkept import InvalidInput, limits
from wellkept.auth.callers import Caller, Unauthenticated
from wellkept.auth.credentials import Credentials


def test_a_key_stands_for_its_user_until_it_is_revoked(keyword_db):
    keys, credentials = keyword_db._keys, Credentials(keyword_db._keys, None)
    (key, stored), (admin_key, admin) = keys.create("ada", name="laptop"), keys.create(None)

    assert credentials.identify(key) == Caller(user="ada", credential="key")
    assert credentials.identify(admin_key).is_administrator
    assert keys.all() == [stored, admin]
    for wrong in (stored.id, key[:-1], key.upper(), admin.id + key.removeprefix(stored.id), "é"):
        with pytest.raises(Unauthenticated):
            credentials.identify(wrong)

    assert keys.revoke(stored.id)
    assert not keys.revoke(key)
    assert keys.verify(key) is None
    assert keys.all() == [admin]


def test_erasing_a_user_takes_their_keys_and_no_others(keyword_db):
    keys = keyword_db._keys
    *_, bob, admin = (keys.create(user)[1] for user in ("ada", "ada", "bob", None))

    assert keyword_db.users() == []
    assert keyword_db.erase("ada") == {}
    assert keys.all() == [bob, admin]


def test_an_empty_user_is_not_taken_for_an_administrator(keyword_db):
    with pytest.raises(InvalidInput, match="user must not be empty"):
        keyword_db._keys.create("")


def test_the_sign_in_link_is_one_servers_and_expires(keyword_db, monkeypatch):
    fresh = Credentials(keyword_db._keys, None)
    monkeypatch.setattr(limits, "SIGN_IN_LINK_SECONDS", -1)
    old = Credentials(keyword_db._keys, None)

    assert fresh.identify(fresh.link_token).is_administrator
    with pytest.raises(Unauthenticated, match="neither"):
        fresh.identify(old.link_token)
    with pytest.raises(Unauthenticated, match="expired"):
        old.identify(old.link_token)
