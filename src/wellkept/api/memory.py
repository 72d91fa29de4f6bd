"""One space of memory: a user's, or a shared one."""

from collections.abc import Callable, Iterable

from wellkept import limits
from wellkept.api.internals import space_of
from wellkept.common import values
from wellkept.common.telemetry import record_quoted
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject, When
from wellkept.context.composing import Composer, Context
from wellkept.errors import InvalidInput
from wellkept.items import filters
from wellkept.items.filters import Where
from wellkept.items.history import Revision
from wellkept.items.kinds import KINDS, Item
from wellkept.items.store import Space
from wellkept.memory import revisions
from wellkept.memory.conversations.conversation import Conversation, conversation_names
from wellkept.memory.conversations.messages import CONVERSATION
from wellkept.memory.conversations.recent import ConversationInfo, recent
from wellkept.memory.conversations.summaries import SUMMARY, current_summary
from wellkept.memory.documents import Documents
from wellkept.memory.entities.entities import Entities
from wellkept.memory.episodes import Episodes
from wellkept.memory.facts.facts import Facts
from wellkept.memory.facts.rules import Rules
from wellkept.memory.hits import Hit, search_memory, to_hit
from wellkept.memory.learning.learner import Learned, learn
from wellkept.memory.notes import Note, Notes
from wellkept.memory.working import Working
from wellkept.providers.llm import Llm
from wellkept.storage.owners import name_of


class Memory:
    """One space of memory, from `Database.memory` or `Database.shared`.

    It holds no state, so it is cheap to make one for each request.
    """

    def __init__(self, space: Space, llm: Llm | None = None) -> None:
        self._space = space
        self._llm = llm
        #: None for a shared space.
        self.user = None if space.is_shared else name_of(space.owner)
        self.space = space.public_name
        self.notes = Notes(space)
        self.documents = Documents(space)
        self.episodes = Episodes(space)
        self.entities = Entities(space)
        self.facts = Facts(space)
        self.rules = Rules(space)
        self.working = Working(space)

    def __repr__(self) -> str:
        return f"Memory(user={self.user!r}, space={self.space!r})"

    def remember(
        self,
        text: str,
        *,
        key: str | None = None,
        at: When | None = None,
        metadata: JsonObject | None = None,
        pinned: bool = False,
    ) -> Note:
        """Keep a note. Using a key again replaces the note that had it.

        A pinned note comes first in every context and profile.
        """
        return self.notes.add(text, key=key, at=at, metadata=metadata, pinned=pinned)

    def recall(
        self,
        query: str,
        *,
        k: int = 10,
        kinds: Iterable[str] | None = None,
        where: Where | None = None,
        since: When | None = None,
        until: When | None = None,
        min_score: float = 0.0,
        also: Iterable["Memory"] = (),
    ) -> list[Hit]:
        """Return the `k` items that best match the query by meaning and keyword, best first.

        `also` are other spaces, such as shared ones, to rank together with this one.
        """
        found = search_memory(
            self._spaces_with(also),
            query,
            k=k,
            kinds=kinds,
            accepts=filters.predicate(where),
            since=since,
            until=until,
            min_score=min_score,
        )
        return [to_hit(one) for one in found]

    def context(
        self,
        query: str,
        *,
        tokens: int = 2000,
        conversation: str | None = None,
        kinds: Iterable[str] | None = None,
        where: Where | None = None,
        count_tokens: Callable[[str], int] | None = None,
        profile: bool = True,
        also: Iterable["Memory"] = (),
    ) -> Context:
        """Build prompt text for this turn, within a budget of tokens.

        It has pinned notes, what is related to the query and, unless `profile` is false, what is
        known of the user. With `conversation`, the latest turns come too. Tokens are estimated,
        unless you pass your model's counter as `count_tokens`. `also` lists other spaces, such as
        shared ones, whose pinned and related items share the same budget.
        """
        composer = Composer(
            self._spaces_with(also),
            values.text(query, "query", limits.QUERY_CHARACTERS),
            tokens=tokens,
            kinds=kinds,
            where=where,
            count_tokens=count_tokens,
        )
        conversation = values.optional_identifier(conversation, "conversation")
        return _traced(composer.context(conversation, profile=values.flag(profile, "profile")))

    def profile(
        self,
        *,
        tokens: int = 400,
        count_tokens: Callable[[str], int] | None = None,
        kinds: Iterable[str] | None = None,
        where: Where | None = None,
    ) -> Context:
        """Build prompt text from the pinned notes and what is known of the user.

        It changes only when something new is known, so it can head a cached system prompt.
        """
        composer = Composer(
            [self._space], None, tokens=tokens, kinds=kinds, where=where, count_tokens=count_tokens
        )
        return _traced(composer.profile())

    def learn(self, conversation: str | None = None) -> Learned:
        """Have the LLM distil facts and entities from the messages not yet learned from.

        It also rewrites summaries. If the LLM fails, the result's `errors` says why.
        """
        conversation = values.optional_identifier(conversation, "conversation")
        return learn(self._space, self._llm, conversation)

    def get(self, id: str) -> Item | None:
        """Return the item with this id, of any kind, or None."""
        with self._space.read() as reader:
            row = reader.get(values.identifier(id, "id"))
            if row and row.kind in (SUMMARY.name, CONVERSATION.name):
                row = current_summary(reader, str(row.key))()
        return KINDS[row.kind].load(row) if row and not KINDS[row.kind].internal else None

    def forget(self, id: str) -> bool:
        """Remove an item of any kind, and what was derived from it. Return whether it existed."""
        with self._space.write() as batch:
            batch.want_edges_at([values.identifier(id, "id")])
            row = batch.get(id)
            return row is not None and not KINDS[row.kind].internal and batch.remove([row]) > 0

    def history(self, id: str) -> list[Revision]:
        """List an item's revisions, oldest first and ending with the current one.

        The list is empty if there is no such item. Edits keep the earlier revision only while the
        store's policy has `history` on.
        """
        return revisions.revisions_of(self._space, id)

    def restore(self, id: str, number: int) -> Item:
        """Restore an item to an earlier revision. The restore is itself a new revision."""
        return revisions.restore(self._space, id, number)

    def conversation(self, name: str = "default") -> Conversation:
        return Conversation(self._space, values.identifier(name, "a conversation's name"))

    def conversations(self) -> list[str]:
        """List the names of the conversations that have messages, oldest first."""
        with self._space.read() as reader:
            return conversation_names(reader)

    def recent_conversations(self, *, limit: int = 20, offset: int = 0) -> list[ConversationInfo]:
        """List conversations with their titles and times, the most recently active first."""
        limit, offset = values.integer(limit, "limit"), values.integer(offset, "offset")
        with self._space.read() as reader:
            return recent(reader, limit, offset)()

    def _spaces_with(self, also: Iterable["Memory"]) -> list[Space]:
        """Return this space and then those of `also`, without duplicates."""
        spaces: dict[tuple[str, str], Space] = {}
        for memory in (self, *values.sequence(also, "also", limits.OTHER_SPACES)):
            if not isinstance(memory, Memory):
                raise values.wrong_type("each of also", "a Memory, such as db.shared(name)", memory)
            if (space := space_of(memory)).store is not self._space.store:
                raise InvalidInput(f"also has {memory!r}, which is from another Database object")
            spaces[space.owner, space.name] = space
        return list(spaces.values())

    aremember = twin(remember)
    arecall = twin(recall)
    acontext = twin(context)
    aprofile = twin(profile)
    alearn = twin(learn)
    aget = twin(get)
    ahistory = twin(history)
    arestore = twin(restore)
    aforget = twin(forget)
    aconversations = twin(conversations)
    arecent_conversations = twin(recent_conversations)


def _traced(context: Context) -> Context:
    record_quoted([hit.id for hit in context.hits])
    return context
