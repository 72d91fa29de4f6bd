"""Replacing well-known secrets with a labelled mark, such as `[redacted:github-token]`.

A secret is known by its prefix or by what stands before it. Looking random is not enough, since
hashes and ids do too. Each pattern either has a bounded length or can't start again inside the
text that it scanned, so the time is linear.
"""

import re
from typing import Any, TypeVar, cast

Json = TypeVar("Json")

_ALNUM, _HEX, _URLSAFE, _BASE64 = "[A-Za-z0-9]", "[0-9a-f]", r"[\w-]", "[A-Za-z0-9+/]"
# Keeps a prefix from claiming a name, such as "sk-learn-pipeline-examples".
_MIXED = r"(?=[\w-]{0,60}[0-9])(?=[\w-]{0,60}[A-Z])"

_TOKENS = {
    "anthropic-key": rf"sk-ant-[a-z]{{2,8}}\d\d-{_URLSAFE}{{20,300}}",
    "openrouter-key": rf"sk-or-v1-{_HEX}{{64}}",
    "openai-key": rf"sk-(?:{_MIXED}{_URLSAFE}{{20,300}}|(?:proj-)?{_ALNUM}{{32,300}})",
    "aws-key": "(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}",
    "google-key": rf"AIza{_URLSAFE}{{30,45}}|GOCSPX-{_URLSAFE}{{24,40}}",
    "google-token": rf"ya29\.{_URLSAFE}{{20}}[\w.-]{{0,2000}}(?<!\.)",
    "github-token": rf"gh[pousr]_{_ALNUM}{{30,255}}|github_pat_\w{{40,255}}",
    "gitlab-token": rf"gl(?:pat|dt|rt|ptt|oas)-{_URLSAFE}{{20,300}}",
    "slack-token": rf"(?:xox[abeoprs]|xapp)-\d{_URLSAFE}{{10,250}}",
    "stripe-key": rf"[sr]k_(?:live|test)_{_ALNUM}{{16,250}}|whsec_{_BASE64}{{24,100}}=?",
    "huggingface-token": rf"hf_{_ALNUM}{{30,40}}",
    "npm-token": rf"npm_{_ALNUM}{{36}}",
    "pypi-token": rf"pypi-Ag{_URLSAFE}{{50,1000}}",
    "rubygems-key": rf"rubygems_{_HEX}{{48}}",
    "docker-token": rf"dckr_[po]at_{_URLSAFE}{{24,64}}",
    "sendgrid-key": rf"SG\.{_URLSAFE}{{16,32}}\.{_URLSAFE}{{32,64}}",
    "twilio-key": rf"SK{_HEX}{{32}}",
    "mailchimp-key": rf"{_HEX}{{32}}-us\d{{1,2}}",
    "shopify-token": r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}",
    "square-token": rf"sq0(?:atp|csp)-{_URLSAFE}{{22,50}}",
    "digitalocean-token": rf"do[opr]_v1_{_HEX}{{64}}",
    "databricks-token": rf"dapi{_HEX}{{32}}(?:-\d)?",
    "supabase-key": rf"sbp_{_HEX}{{40}}|sb_secret_{_URLSAFE}{{20,60}}",
    "groq-key": rf"gsk_{_ALNUM}{{40,60}}",
    "xai-key": rf"xai-{_ALNUM}{{60,100}}",
    "perplexity-key": rf"pplx-{_ALNUM}{{40,60}}",
    "replicate-token": rf"r8_{_ALNUM}{{35,45}}",
    "langsmith-key": rf"lsv2_(?:pt|sk)_{_HEX}{{32}}_{_HEX}{{10}}",
    "pinecone-key": r"pcsk_\w{50,100}",
    "linear-key": rf"lin_api_{_ALNUM}{{40}}",
    "notion-token": rf"(?:ntn|secret)_{_MIXED}{_ALNUM}{{40,50}}",
    "atlassian-token": r"ATATT3[\w=-]{100,300}",
    "postman-key": rf"PMAK-{_HEX}{{24}}-{_HEX}{{34}}",
    "grafana-token": rf"glsa_{_ALNUM}{{32}}_{_HEX}{{8}}|glc_{_BASE64}{{32,400}}={{0,2}}",
    "sentry-token": r"sntry[su]_[\w+/=]{60,400}",
    "vault-token": rf"hv[sb]\.{_MIXED}{_URLSAFE}{{24,300}}",
    "doppler-token": rf"dp\.(?:pt|st|sa|ct)\.(?:{_URLSAFE}{{2,35}}\.)?{_ALNUM}{{40,44}}",
    "tailscale-key": rf"tskey-[a-z]{{3,8}}-{_ALNUM}{{8,20}}-{_ALNUM}{{20,70}}",
    "telegram-token": rf"(?:bot)?\d{{8,10}}:AA{_URLSAFE}{{32,34}}",
    "age-key": "AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "wellkept-key": rf"wk_{_HEX}{{12}}_{_HEX}{{64}}",
    "jwt": rf"(?<![_-])eyJ{_URLSAFE}{{8,}}+\.eyJ{_URLSAFE}{{4,}}+\.{_URLSAFE}{{8,}}+",
}
# A token starts a word, or follows an escape: "\n" in quoted JSON, or "%3D" in a URL.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-D]))"
_ANY_TOKEN = "|".join(f"({pattern})" for pattern in _TOKENS.values())
_TOKEN = re.compile(rf"{_WORD_START}(?:{_ANY_TOKEN})(?![_-]{{0,9}}{_ALNUM})", re.ASCII)
# Tokens are looked for only in these, which is several times quicker.
_LONG_WORD = re.compile(r"[\w.:+/=%\\-]{16,}", re.ASCII)

_KEY_LINE = r"(?:[A-Z0-9]{2,10} ){0,3}PRIVATE KEY(?: BLOCK)?-----"
_GAP = r"(?:[\s>#\"',]|\\{1,2}[nr]){0,80}+"
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,200}+"
_KEY_BODY = r"[A-Za-z0-9+/=]"
_HEX_KEY = r"(?:0x)?[0-9a-fA-F]{64}\b"
_PRIVATE_KEY = (
    rf"-----BEGIN {_KEY_LINE}(?:{_GAP}{_KEY_HEADER}){{0,4}}+(?:{_GAP}{_KEY_BODY}{{16,}}+)++"
    rf"(?:(?:{_GAP}{_KEY_BODY}{{1,15}}+){{0,2}}{_GAP}-----END {_KEY_LINE})?"
)

_NAME = (
    r"(?i:passw(?:or)?d|pwd|secret(?:[_-]?(?:access[_-]?)?key)?|(?:api|account)[_-]?key"
    r"|(?:api|auth|access|refresh|session|bot)[_-]?token|(?-i:(?<=[A-Z0-9]_)(?:TOKEN|PASS)))"
)
_PART = r"[^\s\"'`\\<>(){}\[\],;&]"
# With a letter and a digit, unlike most placeholders, and not a path or a variable.
_VALUE = (
    rf"(?![$%~.]|/[a-z]{{2,8}}/)(?={_PART}{{0,199}}\d)(?={_PART}{{0,199}}[A-Za-z])"
    rf"{_PART}{{8,2000}}+"
)
_QUOTE = r"\\?[\"']"
# As in `name: `, `["name"] = `, `name: str = `, `name => ` and `name := `.
_EQUALS = rf"(?:{_QUOTE}\]?)?(?:: \w{{1,12}}(?= =))? {{0,4}}(?:=>|:=|[:=]) {{0,4}}"
_ASSIGNED = rf"(?=[ABPRSTabprs]){_NAME}{_EQUALS}"
# Unquoted, it must not be code, such as `password=args.password2` or `secret = load_v2()`.
_BARE = r"(?![a-z_]{1,40}\d?(?:[.\s,;)]|$)|\w{1,60}\.\w)"
_LITERAL = rf"(?:{_QUOTE}(?={_VALUE}{_QUOTE})|{_BARE})({_VALUE})(?![(\[])"

#: Each pattern's group is the secret. The text before the group is kept.
_IN_CONTEXT = [
    ("private-key", rf"({_PRIVATE_KEY})"),
    ("password", r"://[^\s/:@]{0,100}+:(?![\[{<$%*])([^\s/\"'<>\\]{1,200})(?=@[\w\[])"),
    ("webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Z][\w/]{30,200})"),
    ("webhook", r"discord(?:app)?\.com/api/webhooks/\d{10,25}/([\w-]{50,100})"),
    (
        "token",
        r"(?:[Bb]earer|uthorization: [Tt]oken) (?=[\w.~+/-]{0,100}\d)([\w.~+/-]{20,}+={0,2})",
    ),
    ("password", rf"uthorization(?:{_QUOTE})?: ?(?:{_QUOTE})?Basic ({_BASE64}{{12,}}+={{0,2}})"),
    ("private-key", rf"(?:PRIVATE_KEY|private_?[Kk]ey){_EQUALS}(?:{_QUOTE})?({_HEX_KEY})"),
    ("token", rf"[?&](?:token|sig|X-Amz-Signature)=(?={_PART}{{16}})({_VALUE})"),
    ("password", rf" (?:-u|--user) [\"']?[\w.@-]{{1,100}}:({_VALUE})"),
    ("secret", rf"{_ASSIGNED}{_LITERAL}"),
    ("secret", rf"--(?:{_NAME}|token) {_LITERAL}"),
    ("secret", rf"<{_NAME}>({_VALUE})(?=</)"),
]
_SHORTEST_WITH_SECRET = 10
_CONTEXTS = [(label, re.compile(pattern, re.ASCII)) for label, pattern in _IN_CONTEXT]
_SECRET_FIELD = re.compile(rf"{_NAME}\Z")
_SECRET_VALUE = re.compile(_VALUE)


def redact(text: str) -> str:
    """Return the text with each secret replaced by a mark. Doing it twice changes no more."""
    if len(text) < _SHORTEST_WITH_SECRET:
        return text
    text = _LONG_WORD.sub(lambda word: _TOKEN.sub(_mark_token, word[0]), text)
    for label, pattern in _CONTEXTS:
        text = _replace_group(pattern, _mark(label), text)
    return text


def redact_json(value: Json) -> Json:
    """Return a JSON value with every string in it redacted."""
    if isinstance(value, str):
        return cast(Json, redact(value))
    if isinstance(value, dict):
        return cast(Json, {redact_json(name): _field(name, one) for name, one in value.items()})
    if isinstance(value, list | tuple):
        return cast(Json, [redact_json(one) for one in value])
    return value


def _field(name: object, value: Any) -> Any:
    value = redact_json(value)
    is_named_so = isinstance(value, str) and _SECRET_FIELD.search(str(name))
    return _mark("secret") if is_named_so and _SECRET_VALUE.fullmatch(value) else value


def _replace_group(pattern: re.Pattern[str], mark: str, text: str) -> str:
    return pattern.sub(lambda found: text[found.start() : found.start(1)] + mark, text)


def _mark_token(token: re.Match[str]) -> str:
    return _mark(list(_TOKENS)[(token.lastindex or 1) - 1])


def _mark(label: str) -> str:
    return f"[redacted:{label}]"
