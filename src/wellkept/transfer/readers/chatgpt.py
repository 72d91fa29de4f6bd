"""ChatGPT's export. Each conversation is a tree, of which one branch was last on the screen."""

from collections.abc import Iterator
from functools import partial

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.transfer.entries import Entry, Skip, attempt
from wellkept.transfer.options import Options
from wellkept.transfer.parsing.fields import a_list, an_object, present
from wellkept.transfer.parsing.json_records import Record
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.parsing.times import Times
from wellkept.transfer.readers import chats
from wellkept.transfer.readers.chatgpt_markup import without_markers
from wellkept.transfer.readers.chatgpt_memory import Instructions, SavedMemories
from wellkept.transfer.readers.users import user_of, users_of_records

FORMAT = "ChatGPT's export"

_THINKING = ("thoughts", "reasoning_recap")


def recognises(record: JsonObject) -> bool:
    return isinstance(record.get("mapping"), dict)


users = users_of_records


def read(source: Source, options: Options) -> Iterator[Entry]:
    instructions, memories = Instructions(), SavedMemories()
    yield from chats.each_chat(source, options, partial(_chat, options, instructions, memories))
    yield from memories.notes()
    yield from instructions.notes()


def _chat(
    options: Options,
    instructions: Instructions,
    memories: SavedMemories,
    messages: chats.Messages,
    times: Times,
    record: Record,
) -> Iterator[Entry]:
    chat = an_object(record.value, "a conversation")
    if not recognises(chat):
        raise values.wrong_type("a conversation's mapping", "an object", chat.get("mapping"))
    nodes = {id: an_object(node, "a node") for id, node in chat["mapping"].items()}
    written = sum(bool(node.get("message")) for node in nodes.values())
    if chat.get("is_do_not_remember"):
        yield Skip("message in a chat marked as not to be remembered", written)
        return
    at, title = times.read(chat.get("create_time")), chat.get("title")
    name = chats.conversation_name(chat.get("conversation_id") or chat.get("id"), title, at)
    place = options.place(user := user_of(chat))

    def turn(id: str, given: object) -> Iterator[Entry]:
        nonlocal at
        message = an_object(given, "a message")
        at = times.read(message.get("create_time") or None) or at
        content = an_object(message.get("content"), "content")
        if instructions.note(place, message, at):
            return
        if message.get("recipient") == "bio":
            memories.note_command(place, _content(content)[0], at)
            return
        memories.note_list(place, content.get("model_set_context"), at)
        if reason := _why_left_out(message):
            yield Skip(reason)
            return
        text, pictures = _content(content)
        files = a_list(an_object(message.get("metadata"), "metadata").get("attachments"), "files")
        attached = max(pictures, len(files))  # An uploaded picture is listed in both.
        yield Skip(chats.ATTACHMENT, attached)
        if text.strip():
            author = an_object(message.get("author"), "author")
            said = {"role": author.get("role"), "content": text, "name": author.get("name")}
            said["metadata"] = present({"title": title})
            yield from messages.add(user, name, present(said), message.get("id") or id, at)
        elif not attached:
            yield chats.WITHOUT_TEXT

    path = chats.branch(nodes, _leaf(chat, nodes), lambda node: node.get("parent"))
    shown = {id: node["message"] for id, node in path.items() if node.get("message")}
    yield Skip(chats.OTHER_BRANCH, written - len(shown))
    entries = (
        entry
        for id, given in shown.items()
        for entry in attempt(f"{record.where}, message {id[:40]}", turn, id, given)
    )
    yield from chats.as_branch(entries, _ids(nodes), _ids(path))


def _ids(nodes: dict[str, JsonObject]) -> Iterator[object]:
    for id, node in nodes.items():
        if isinstance(message := node.get("message"), dict):
            yield message.get("id") or id


def _leaf(chat: JsonObject, nodes: dict[str, JsonObject]) -> str | None:
    """The current node or, where the export has lost it, the last node without children."""
    if isinstance(current := chat.get("current_node"), str) and current in nodes:
        return current
    parents = {str(node.get("parent")) for node in nodes.values()}
    return next((id for id in reversed(nodes) if id not in parents), next(iter(nodes), None))


def _why_left_out(message: JsonObject) -> str | None:
    content, metadata, author = (
        an_object(message.get(n), n) for n in ("content", "metadata", "author")
    )
    if author.get("role") == "tool" or message.get("recipient") not in (None, "all"):
        return chats.TOOL_USE
    if (
        content.get("content_type") in _THINKING
        or message.get("channel") == "analysis"
        or metadata.get("reasoning_status") == "is_reasoning"
        or metadata.get("is_thinking_preamble_message")
    ):
        return chats.THOUGHTS
    return "hidden message" if metadata.get("is_visually_hidden_from_conversation") else None


def _content(content: JsonObject) -> tuple[str, int]:
    """The text, speech included, and how many parts hold none."""
    parts = a_list(content.get("parts"), "parts") or [content.get("text") or content.get("result")]
    texts = [part.get("text") if isinstance(part, dict) else part or "" for part in parts]
    words = [text for text in texts if isinstance(text, str)]
    text = without_markers("\n".join(filter(None, words)))
    return text, len(texts) - len(words)
