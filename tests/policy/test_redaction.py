"""Finding secrets in text. Those here are drawn at random, so none is real."""

import random
import re
import string
import sysconfig
from pathlib import Path

import pytest

from wellkept.policy.redaction import redact, redact_json

draw = random.Random(7)
ALNUM, HEX = string.ascii_letters + string.digits, "0123456789abcdef"
UPPER, URLSAFE = string.ascii_uppercase + string.digits, ALNUM + "_-"


def some(count, alphabet=ALNUM):
    return "".join(draw.choices(alphabet, k=count))


def pem(kind, newline="\n"):
    lines = [some(64, ALNUM + "+/") for _ in range(5)] + [some(6) + "=="]
    return newline.join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----"])


TOKENS = [
    ("anthropic-key", f"sk-ant-api03-{some(93, URLSAFE)}AA"),
    ("openrouter-key", f"sk-or-v1-{some(64, HEX)}"),
    ("openai-key", f"sk-{some(48)}"),
    ("openai-key", f"sk-proj-{some(156, URLSAFE)}"),
    ("aws-key", f"AKIA{some(16, UPPER)}"),
    ("google-key", f"AIza{some(35, URLSAFE)}"),
    ("google-key", f"GOCSPX-{some(28)}"),
    ("google-token", f"ya29.{some(120, URLSAFE)}"),
    ("github-token", f"ghp_{some(36)}"),
    ("github-token", f"github_pat_{some(22)}_{some(59)}"),
    ("gitlab-token", f"glpat-{some(20)}"),
    ("slack-token", f"xoxb-{some(12, string.digits)}-{some(13, string.digits)}-{some(24)}"),
    ("stripe-key", f"sk_live_{some(24)}"),
    ("stripe-key", f"whsec_{some(32)}"),
    ("huggingface-token", f"hf_{some(34)}"),
    ("npm-token", f"npm_{some(36)}"),
    ("pypi-token", f"pypi-AgEIcHlwaS5vcmc{some(150, URLSAFE)}"),
    ("rubygems-key", f"rubygems_{some(48, HEX)}"),
    ("docker-token", f"dckr_pat_{some(27)}"),
    ("sendgrid-key", f"SG.{some(22)}.{some(43)}"),
    ("twilio-key", f"SK{some(32, HEX)}"),
    ("mailchimp-key", f"{some(32, HEX)}-us12"),
    ("shopify-token", f"shpat_{some(32, HEX)}"),
    ("square-token", f"sq0atp-{some(22)}"),
    ("digitalocean-token", f"dop_v1_{some(64, HEX)}"),
    ("databricks-token", f"dapi{some(32, HEX)}"),
    ("supabase-key", f"sbp_{some(40, HEX)}"),
    ("groq-key", f"gsk_{some(52)}"),
    ("xai-key", f"xai-{some(80)}"),
    ("perplexity-key", f"pplx-{some(48)}"),
    ("replicate-token", f"r8_{some(37)}"),
    ("langsmith-key", f"lsv2_pt_{some(32, HEX)}_{some(10, HEX)}"),
    ("pinecone-key", f"pcsk_{some(6)}_{some(63)}"),
    ("linear-key", f"lin_api_{some(40)}"),
    ("notion-token", f"ntn_{some(46)}"),
    ("atlassian-token", f"ATATT3{some(177, URLSAFE)}={some(8, UPPER)}"),
    ("postman-key", f"PMAK-{some(24, HEX)}-{some(34, HEX)}"),
    ("grafana-token", f"glsa_{some(32)}_{some(8, HEX)}"),
    ("sentry-token", f"sntryu_{some(64, HEX)}"),
    ("vault-token", f"hvs.{some(90)}"),
    ("doppler-token", f"dp.st.dev.{some(43)}"),
    ("tailscale-key", f"tskey-auth-{some(12)}-{some(33)}"),
    ("telegram-token", f"{some(10, string.digits)}:AA{some(33)}"),
    ("age-key", f"AGE-SECRET-KEY-1{some(58, UPPER)}"),
    ("wellkept-key", f"wk_{some(12, HEX)}_{some(64, HEX)}"),
    ("jwt", f"eyJ{some(33)}.eyJ{some(80, URLSAFE)}.{some(43, URLSAFE)}"),
    ("private-key", pem("RSA PRIVATE KEY")),
    ("private-key", pem("OPENSSH PRIVATE KEY", "\r\n")),
    ("private-key", pem("PRIVATE KEY", "\\n")),
    ("private-key", pem("PGP PRIVATE KEY BLOCK")),
]
SURROUNDINGS = ["{}", "Use {}.", "KEY={}\n", '{{"a": "x\\n{}"}}', "`{}`", "鍵は{}です", "?k={}&a=1"]
IN_CONTEXT = [
    ("password", "postgresql://app:{}@db.example.com/app", "p@ss-" + some(8)),
    ("password", "redis://:{}@cache:6379", some(12)),
    ("password", "Authorization: Basic {}", some(22) + "=="),
    ("token", "curl -H 'Authorization: Bearer {}'", "7" + some(40)),
    ("webhook", "https://hooks.slack.com/services/{}", f"T{some(8, UPPER)}/B0123456/{some(24)}"),
    ("webhook", "https://discord.com/api/webhooks/123456789012345678/{}", some(68)),
    ("secret", "aws_secret_access_key = {}", f"{some(20)}/4+{some(17)}"),
    ("secret", "export DB_PASSWORD={}", "Tr0ub4dor!x"),
    ("secret", '{{"client_secret": "{}"}}', some(32, HEX)),
    ("secret", "AccountName=a;AccountKey={};Suffix=b", f"4{some(85)}=="),
]
HARMLESS = [
    f"commit {some(40, HEX)}",
    f"sha256:{some(64, HEX)}",
    "3f2b8c1e-9d4a-4b6f-8e2a-1c5d7f9b0a3e",
    f"call_{some(24)} msg_{some(24)} pk_live_{some(24)}",
    "pip install sk-learn-pipeline-examples-for-everyone",
    "password = args.password2; secret = load_secret_v2(); api_key=os.environ['KEY_2']",
    "API_KEY=${OPENAI_KEY_2} password: your-password-here",
    "postgresql://app:${PASSWORD}@db/app https://example.com:8080/a@b ssh://git@host:22/x",
    "It begins with -----BEGIN PRIVATE KEY----- and goes on from there.",
    pem("PUBLIC KEY"),
    "data:image/png;base64," + some(300_000, ALNUM + "+/"),
    some(300_000, URLSAFE),
]


@pytest.mark.parametrize(("label", "secret"), TOKENS, ids=[label for label, _ in TOKENS])
def test_a_secret_is_replaced_wherever_it_stands(label, secret):
    for around in SURROUNDINGS:
        expected = around.format(f"[redacted:{label}]")
        assert redact(around.format(secret)) == redact(expected) == expected


@pytest.mark.parametrize(("label", "around", "secret"), IN_CONTEXT, ids=range(len(IN_CONTEXT)))
def test_a_secret_is_known_by_what_stands_before_it(label, around, secret):
    expected = around.format(f"[redacted:{label}]")
    assert redact(around.format(secret)) == redact(expected) == expected


@pytest.mark.parametrize("text", HARMLESS, ids=range(len(HARMLESS)))
def test_hashes_ids_images_and_code_stay(text):
    assert redact(text) == text


def test_json_is_redacted_at_any_depth_and_by_the_names_of_fields():
    given = {"a": [{"b": f"ghp_{some(36)}"}, 1, None], "db_password": "hunter2hunter2"}
    marked = {"a": [{"b": "[redacted:github-token]"}, 1, None], "db_password": "[redacted:secret]"}
    assert redact_json(given) == marked


def test_at_most_one_line_in_ten_thousand_of_the_standard_library_is_altered():
    root = Path(sysconfig.get_path("stdlib"))
    files = (p for p in root.rglob("*.py") if "site-packages" not in p.parts)
    lines = altered = 0
    for text in (path.read_text("utf-8", "replace") for path in files):
        lines += text.count("\n")
        altered += len(set(text.splitlines()) - set(redact(text).splitlines()))
    assert lines > 100_000
    assert altered <= lines / 10_000


@pytest.mark.parametrize(
    "form",
    [
        *("GITHUB_TOKEN={}", "DB_PASS={}", "Server=db;Pwd={};", "<password>{}</password>"),
        *('os.environ["API_KEY"] = "{}"', 'api_key: str = "{}"', "'password' => '{}'"),
        *('password := "{}"', "mysql --password {} shop", "login --token '{}'"),
        *("curl -u bob:{} localhost", "Authorization: Token {}", "PRIVATE_KEY={}"),
        *("https://example.com/?token={}&page=2", "https://example.com/a?sv=2020&sig={}"),
    ],
)
def test_a_secret_is_known_in_each_way_of_assigning_it(form):
    clean = redact(form.format("9f3A" * 16))
    assert re.sub(r"\[redacted:[a-z-]+\]", "{}", clean) == form
    assert redact(clean) == clean


@pytest.mark.parametrize(
    "text",
    [
        *("docker run -u 1000:1000 shop", "PWD=/home/ada/v2", "GH_TOKEN=$TOKEN_V2_NAME"),
        *("password: str = read_v2()", 'private_key = "keys/rsa2048.pem"', "--password PASSWORD"),
        *('next_page_token = "a1b2c3d4e5"', 'EOS_TOKEN = "<|end_2|>"'),
    ],
)
def test_what_only_resembles_an_assigned_secret_stays(text):
    assert redact(text) == text
