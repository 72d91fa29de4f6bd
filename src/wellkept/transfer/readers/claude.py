"""Claude's export: conversations whose messages are made of blocks."""

from collections.abc import Iterator
from functools import partial

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.transfer.entries import Entry, Skip, attempt
from wellkept.transfer.options import Options
from wellkept.transfer.parsing import json_records
from wellkept.transfer.parsing.fields import a_list, an_object, keyword, present
from wellkept.transfer.parsing.json_records import Record
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.parsing.times import Times
from wellkept.transfer.readers import chats
from wellkept.transfer.readers.roles import role_of
from wellkept.transfer.readers.users import user_id, user_of

FORMAT = "Claude's export"

_LEFT_OUT = {"thinking": chats.THOUGHTS, "tool_use": chats.TOOL_USE, "tool_result": chats.TOOL_USE}


def recognises(record: JsonObject) -> bool:
    return isinstance(record.get("chat_messages"), list)


def users(source: Source) -> Iterator[str | None]:
    return (user_of(chat) or account(chat) for chat in json_records.objects(source))


def read(source: Source, options: Options) -> Iterator[Entry]:
    # A team's export has many accounts. In a person's own, the account's id is no useful name.
    of_a_team = options.user is None and len(set(users(source)) - {None}) > 1
    return chats.each_chat(source, options, partial(_chat, of_a_team))


def account(record: JsonObject) -> str | None:
    given = record.get("account")
    return user_id(given.get("uuid") if isinstance(given, dict) else record.get("account_uuid"))


def _chat(
    of_a_team: bool, messages: chats.Messages, times: Times, record: Record
) -> Iterator[Entry]:
    chat = an_object(record.value, "a conversation")
    given = values.sequence(chat.get("chat_messages"), "chat_messages")
    every = [an_object(message, "a message") for message in given]
    at, title = times.read(chat.get("created_at")), chat.get("name")
    name = chats.conversation_name(chat.get("uuid"), title, at)
    user = user_of(chat) or (account(chat) if of_a_team else None)

    def turn(message: JsonObject) -> Iterator[Entry]:
        nonlocal at
        at = times.read(message.get("created_at")) or at
        sender = values.text(message.get("sender"), "sender")
        text, left_out = _content(message)
        yield from map(Skip, left_out)
        if text.strip():
            said = {"role": role_of(sender) or keyword(sender), "content": text}
            yield from messages.add(
                user, name, said | {"metadata": present({"title": title})}, message.get("uuid"), at
            )
        elif not left_out:
            yield chats.WITHOUT_TEXT

    shown = _last_branch(every, chat)
    yield Skip(chats.OTHER_BRANCH, len(every) - len(shown))
    entries = (
        entry
        for number, message in enumerate(shown, 1)
        for entry in attempt(f"{record.where}, message {number:,}", turn, message)
    )
    yield from chats.as_branch(
        entries, *([one.get("uuid") for one in some] for some in (every, shown))
    )


def _last_branch(every: list[JsonObject], chat: JsonObject) -> list[JsonObject]:
    """Older exports are plain lists. Newer ones hold every edit, each naming its parent."""
    nodes = {str(message.get("uuid")): message for message in every}
    parents = [message.get("parent_message_uuid") for message in every]
    roots = {str(parent) for parent in parents} - nodes.keys()
    if not all(parents[1:]) or len(roots) > 1 or len(nodes) < len(every):
        return every
    leaf = str(chat.get("current_leaf_message_uuid"))
    leaf = leaf if leaf in nodes else next(reversed(nodes), "")
    return list(chats.branch(nodes, leaf, lambda node: node.get("parent_message_uuid")).values())


def _content(message: JsonObject) -> tuple[str, list[str]]:
    """The text, and why each other part is left out. `text` is a lossy copy of the blocks."""
    blocks = [an_object(block, "a block") for block in a_list(message.get("content"), "content")]
    texts, left_out = [], []
    for block in blocks or [{"type": "text", "text": message.get("text")}]:
        if (type := keyword(block.get("type"))) in ("text", "voice_note"):
            texts.append(values.optional_string(block.get("text"), "text"))
        else:
            left_out.append(_LEFT_OUT.get(type, "block without text"))
    files = max(len(a_list(message.get(field), field)) for field in ("attachments", "files"))
    text = "\n".join(filter(None, texts))
    if not text and not left_out:
        text = values.optional_string(message.get("text"), "text") or ""
    # A long paste is stored as an attachment, and may be all that the person said.
    pasted = [] if text.strip() else _pasted(message)
    return "\n\n".join(pasted) or text, left_out + [chats.ATTACHMENT] * (files - len(pasted))


def _pasted(message: JsonObject) -> list[str]:
    attachments = (
        one for one in a_list(message.get("attachments"), "files") if isinstance(one, dict)
    )
    texts = (attachment.get("extracted_content") for attachment in attachments)
    return [text for text in texts if isinstance(text, str) and text.strip()]
