"""Every limit on input and on resources. docs/reference/limits.md explains them to users."""

KIB = 1024
MIB = 1024 * KIB

# Items. Four identifiers share one Postgres index entry, which holds about 2,700 bytes.
IDENTIFIER_BYTES = 512
ITEM_BYTES = 16 * MIB
METADATA_BYTES = 64 * KIB
JSON_DEPTH = 64
INTEGER_DIGITS = 4000
# Any list that one call is given, such as messages, notes or tags
LIST_MEMBERS = 250_000
LIST_BYTES = 256 * MIB
# What each value inside a member counts for, at least
LIST_VALUE_BYTES = 16

# Kinds of memory
TTL_SECONDS = 10**10
SUMMARY_CHARACTERS = 1000
NODE_CONTEXT_TOKENS = 8000
GRAPH_PATHS = 20
GRAPH_PATH_STEPS = 10_000
RULE_PATTERNS = 20
INFERRED_FACTS = 25_000
INFERENCE_STEPS = 2_000_000

# The search for replies that repeat forgotten words. It looks past a few tool calls, and then
# makes a pass over the later messages for each of so many statements, taking so many replies.
ECHO_NEXT_TURNS = 8
ECHO_STATEMENTS = 8
ECHO_REPLIES = 200

# Recall
QUERY_CHARACTERS = 100_000
FILTER_BYTES = 1 * MIB
HITS = 10_000
# How many spaces `also` may name, and a key be granted.
OTHER_SPACES = 100
PRELOAD_TOKENS = 1000
INDEX_CACHE_BYTES = 1024 * MIB
VECTOR_DIMENSIONS = 4000
# On Postgres, a larger space is searched in the database, and this many get indexes for that.
LOADED_SPACE_BYTES = 32 * MIB
INDEXED_SPACES = 50

# Databases
LOCK_WAIT_SECONDS = 30
MIGRATION_WAIT_SECONDS = 1800
CONNECT_SECONDS = 10
SCRUB_WAIT_SECONDS = 120
FORK_WAIT_SECONDS = 5
STATEMENT_SECONDS = 120
ADMINISTRATIVE_STATEMENT_SECONDS = 6 * 60 * 60
# After this much silence, Postgres is asked whether it is at work.
SILENCE_SECONDS = 5
# A connection that has been idle for longer is tested before it is used.
IDLE_SECONDS = 30
CONNECTIONS = 20
ASYNC_WORKERS = 64
ITEMS_SWEPT = 200
SPACES_SWEPT = 5
SWEEP_SECONDS = 60

# Models and hosted APIs
HUB_WAIT_SECONDS = 5
HUB_PAUSE_SECONDS = 30
HTTP_WAIT_SECONDS = 30
HTTP_ANSWER_BYTES = 256 * MIB
HTTP_ATTEMPTS = 4
HTTP_RETRY_SECONDS = 30
LLM_WAIT_SECONDS = 180

# Threads. A database has one cache of this size, and so has each saver.
THREAD_CACHE_BYTES = 64 * MIB
THREAD_PIECE_BYTES = 256 * MIB
THREADS_SWEPT = 20
THREAD_SWEEP_SECONDS = 60

# Procedures. The RUN_ limits hold for one run in the sandbox.
REQUEST_CHARACTERS = 10_000
CODE_CHARACTERS = 200_000
RUN_SECONDS = 5
RUN_MEMORY_BYTES = 256 * MIB
# What the sandbox takes for each value in the arguments, besides its text
RUN_VALUE_BYTES = 128
RUN_CALL_DEPTH = 200
RUN_PRINTED_BYTES = 1 * MIB
# At four bytes each, these still fit in the item that records the run.
RUN_RESULT_CHARACTERS = 4_000_000
RUN_ERROR_CHARACTERS = 2000
# Firestore's own. A request may have 10 MiB, of which a commit's documents get this much.
FIRESTORE_DOCUMENT_BYTES = 1 * MIB
FIRESTORE_COMMIT_BYTES = 8 * MIB
FIRESTORE_DIMENSIONS = 2048
FIRESTORE_NEAREST = 1000

# Imports. An archive may expand to the free size, or by the ratio, but never past ARCHIVE_BYTES.
RECORD_BYTES = 64 * MIB
DETECTED_BYTES = 16 * MIB
ARCHIVE_BYTES = 16 * 1024 * MIB
ARCHIVE_FREE_BYTES = 64 * MIB
ARCHIVE_RATIO = 200
ARCHIVE_DEPTH = 3
IMPORT_PROBLEMS = 100
EXPORT_LINE_BYTES = 384 * MIB

# Checkpoints in key-value services. Cloudflare holds them as base64, which is a third larger.
REDIS_VALUE_BYTES = 512 * MIB
KV_VALUE_BYTES = 18_000_000
D1_VALUE_BYTES = 1_490_000
KV_CHECKPOINT_ID_BYTES = 200
# How long a process corrects KV's answers with its own writes: twice the usual lag.
KV_STALE_SECONDS = 120

# The service. A caller may save up BURST_SECONDS of its rate. Past that its requests wait, and are
# refused only if they would wait longer than THROTTLE_SECONDS.
HEADER_BYTES = 64 * KIB
BODY_BYTES = 16 * MIB
# Parsing takes about 70 bytes for each, and no other thread runs meanwhile.
BODY_LISTS_AND_OBJECTS = 1_000_000
PAGE_ITEMS = 1000
REQUESTS_A_SECOND = 200
BURST_SECONDS = 5
THROTTLE_SECONDS = 1
CALLERS_PACED = 100_000
# How many of one user's requests run at once, of which one may have a large body, and how many wait
USER_TURNS = 4
LARGE_BODY_BYTES = 256 * KIB
USER_QUEUE = 256
QUEUE_SECONDS = 30
# Past this many, the connection that has waited longest for its client is closed. With the store's
# own files, they fit in the 1,024 that a process may usually open.
CLIENT_CONNECTIONS = 800
STALL_SECONDS = 20
SLOWEST_BYTES_A_SECOND = 4 * KIB
METRICS_COUNT_SECONDS = 60
SIGN_IN_LINK_SECONDS = 24 * 60 * 60
JWKS_WAIT_SECONDS = 5
JWKS_PAUSE_SECONDS = 10
JWKS_FRESH_SECONDS = 10 * 60

# A coding agent's hook. It waits so long to open the store, and as long to save.
HOOK_MESSAGE_CHARACTERS = 32_000
HOOK_WAIT_SECONDS = 5
HOOK_RECALL_SECONDS = 15

# What an MCP tool returns
TOOL_HITS = 20
TOOL_TEXT_CHARACTERS = 1000
TOOL_CODE_CHARACTERS = 4000
TOOL_RESULT_CHARACTERS = 16_000

# Learning: what one call to the LLM is given, and what it may answer
LEARN_MESSAGES = 20
LEARN_ANSWER_CHARACTERS = 1_000_000
LEARN_FACTS = 200
LEARN_PHRASE_CHARACTERS = 1000
LEARN_SUMMARY_CHARACTERS = 4000
