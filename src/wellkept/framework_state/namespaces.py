"""Namespaces, which are paths of labels of any length. Each is stored as an owner of its own."""

import re
from collections.abc import Sequence
from typing import TypeAlias
from urllib.parse import quote, unquote

from wellkept import limits
from wellkept.common import values
from wellkept.storage.digests import digest
from wellkept.storage.owners import Owner, name_of

Namespace: TypeAlias = tuple[str, ...]

# A longer name is cut here, and followed by "#" and a digest of the whole.
_ENCODED_CHARACTERS = limits.IDENTIFIER_BYTES - 64
# Words for a user, or for what is kept about one.
_OWN = "(?:users?|id|customer|memor(?:y|ies)|notes|facts|profile|pref(?:erence)?s|history|data)"


def checked(namespace: object) -> Namespace:
    labels = values.sequence(namespace, "namespace")
    return tuple(values.string(label, "each label of a namespace") for label in labels)


def names_user(label: str, user: str) -> bool:
    """Whether a label is a user's id, as "cy" and "user_cy" are. "team_1" is not user 1's."""
    return re.fullmatch(r"(?i:user(s|_?id)?[-_:=/ ]?)?" + re.escape(user), label) is not None


def holds_user(label: str, user: str) -> bool:
    """Whether a label is about a user, as "memories_cy" and "app:cy" are, but not "team_cy"."""
    if user.isdecimal():  # It may be the number of anything.
        return names_user(label, user)
    own = rf"(?i:{_OWN}[-_=\s]?)*{re.escape(user)}(?i:[-_\s]{_OWN})*"
    return re.search(rf"(?:^|[:/|]){own}(?:$|[:/|])", label) is not None


def _encoded(namespace: Sequence[str]) -> str:
    # Ending each label keeps ("foo",) from being a prefix of ("foobar",).
    return "".join(quote(label, safe="@: ", errors="surrogatepass") + "/" for label in namespace)


def owner_of(namespace: Namespace) -> str:
    name = _encoded(namespace)
    fits = 0 < len(name) <= _ENCODED_CHARACTERS
    return Owner.NAMESPACE.named(name if fits else f"{name[:_ENCODED_CHARACTERS]}#{digest(name)}")


def start_of(prefix: Namespace) -> str:
    """Return the prefix of the owners under a namespace. A truncated one may match others too."""
    return _encoded(prefix)[:_ENCODED_CHARACTERS]


def namespace_of(owner: str) -> Namespace | None:
    """Decode an owner's namespace, or return None if its name was truncated."""
    *labels, rest = name_of(owner).split("/")
    return None if rest else tuple(unquote(label, errors="surrogatepass") for label in labels)
