"""Every kind of item that a store can hold."""

from wellkept.auth import keys
from wellkept.framework_state import entries, hook_sessions, sessions, transcripts
from wellkept.items import history, retention
from wellkept.memory import documents, episodes, notes, working
from wellkept.memory.conversations import messages, summaries
from wellkept.memory.entities import entities
from wellkept.memory.facts import records as facts
from wellkept.memory.facts import rules
from wellkept.memory.learning import bookmarks
from wellkept.procedures.sql import kinds as procedures

ALL_KINDS = (
    notes.NOTE,
    documents.DOCUMENT,
    episodes.EPISODE,
    working.WORKING,
    messages.CONVERSATION,
    messages.MESSAGE,
    messages.WITHHELD,
    summaries.SUMMARY,
    bookmarks.BOOKMARK,
    entities.ENTITY,
    entities.GRAPH_NODE,
    facts.FACT,
    rules.RULE,
    sessions.SESSION,
    sessions.EVENT,
    sessions.SHARED_STATE,
    transcripts.RECEIPT,
    transcripts.BOOKMARK,
    hook_sessions.HOOK_SESSION,
    entries.ENTRY,
    procedures.PROCEDURE,
    procedures.VERSION,
    procedures.RATING,
    procedures.RUN,
    procedures.TALLY,
    keys.API_KEY,
    history.REVISION,
    history.SIGNATURE,
    retention.EXPIRED_SOURCE,
)
