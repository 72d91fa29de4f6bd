"""Every limit on input and on resources. docs/reference/limits.md explains them to users."""

KIB = 1024
MIB = 1024 * KIB

# Items. Four identifiers share one Postgres index entry, which holds about 2,700 bytes.
IDENTIFIER_BYTES = 512
ITEM_BYTES = 16 * MIB
METADATA_BYTES = 64 * KIB
JSON_DEPTH = 64
INTEGER_DIGITS = 4000

# Kinds of memory
WORKING_TTL_SECONDS = 10**10
SUMMARY_CHARACTERS = 1000
GRAPH_PATHS = 20
GRAPH_PATH_STEPS = 10_000
RULE_PATTERNS = 20
INFERRED_FACTS = 25_000
INFERENCE_STEPS = 2_000_000

# Recall
QUERY_CHARACTERS = 100_000
HITS = 10_000
CONTEXT_HITS = 200
INDEX_CACHE_BYTES = 1024 * MIB
VECTOR_DIMENSIONS = 4000

# Databases
LOCK_WAIT_SECONDS = 30
CONNECT_SECONDS = 10

# Models and hosted APIs
HUB_WAIT_SECONDS = 5
HUB_PAUSE_SECONDS = 30
HTTP_WAIT_SECONDS = 30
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
RUN_CALL_DEPTH = 200
RUN_PRINTED_BYTES = 1 * MIB
RUN_RESULT_CHARACTERS = 4 * MIB
RUN_ERROR_CHARACTERS = 2000

# Imports. An archive may expand to the free size, or by the ratio, but never past ARCHIVE_BYTES.
RECORD_BYTES = 64 * MIB
ARCHIVE_BYTES = 16 * 1024 * MIB
ARCHIVE_FREE_BYTES = 64 * MIB
ARCHIVE_RATIO = 200
IMPORT_PROBLEMS = 100

# Checkpoints in key-value services. Cloudflare holds them as base64, which is a third larger.
REDIS_VALUE_BYTES = 512 * MIB
KV_VALUE_BYTES = 18_000_000
D1_VALUE_BYTES = 1_490_000
KV_CHECKPOINT_ID_BYTES = 200
KV_TTL_SECONDS = 24 * 3600
# How long a process corrects KV's answers with its own writes: twice the usual lag.
KV_STALE_SECONDS = 120

# LangGraph's store
ENTRIES_SWEPT = 1000
ENTRY_SWEEP_SECONDS = 300
