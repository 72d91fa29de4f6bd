"""Commands to remember, recall and forget, and to build text for a prompt."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from wellkept.cli.inputs import parse_labels, text_or_stdin
from wellkept.cli.options import (
    Also,
    Db,
    Json,
    Kinds,
    Shared,
    Space,
    User,
    Where,
    chosen_memory,
    describe_space,
    extra_spaces,
    open_database,
    open_existing,
)
from wellkept.cli.output import (
    counted,
    plain,
    progress_bar,
    say,
    show,
    show_json,
    show_listing,
    show_result,
)
from wellkept.errors import NotFound

if TYPE_CHECKING:
    from wellkept.memory.hits import Hit

app = typer.Typer()


@app.command()
def remember(
    text: Annotated[str, typer.Argument(help="What to remember, or - for standard input.")],
    key: Annotated[str | None, typer.Option(help="Replace the note that has this key.")] = None,
    pinned: Annotated[bool, typer.Option("--pinned", help="Put it in every prompt.")] = False,
    db: Db = None,
    user: User = "default",
    space: Space = "default",
    shared: Shared = None,
    json: Json = False,
) -> None:
    """Save a note, and print its id."""
    text = text_or_stdin(text)
    with open_database(db) as database:
        note = chosen_memory(database, user, space, shared).remember(text, key=key, pinned=pinned)
    show_result(json, note, note.id)


@app.command()
def recall(
    query: Annotated[str, typer.Argument(help="A question, or some words.")],
    k: Annotated[int, typer.Option("-k", help="How many hits to show.")] = 10,
    kinds: Kinds = None,
    where: Where = None,
    explain: Annotated[bool, typer.Option("--explain", help="Break each score down.")] = False,
    also: Also = None,
    db: Db = None,
    user: User = "default",
    space: Space = "default",
    shared: Shared = None,
    json: Json = False,
) -> None:
    """Find the memories that best answer a query."""
    wanted = parse_labels(where, "--where")
    with open_existing(db) as database:
        memory, others = chosen_memory(database, user, space, shared), extra_spaces(database, also)
        hits = memory.recall(query, k=k, kinds=kinds, where=wanted, also=others)
    text = Text("\n\n").join(_describe(hit, explain) for hit in hits)
    show_result(json, hits, text, f"Nothing found in {describe_space(memory)}.")


@app.command()
def context(
    query: Annotated[str, typer.Argument(help="What the prompt is about.")],
    tokens: Annotated[int, typer.Option(help="The most tokens to use.")] = 2000,
    conversation: Annotated[
        str | None, typer.Option(help="Add this conversation's summary and latest turns.")
    ] = None,
    profile: Annotated[bool, typer.Option(help="Add what is known of the user.")] = True,
    also: Also = None,
    kinds: Kinds = None,
    where: Where = None,
    db: Db = None,
    user: User = "default",
    space: Space = "default",
    shared: Shared = None,
    json: Json = False,
) -> None:
    """Print the memories that are relevant to a query, as text for a prompt."""
    from wellkept.memory.conversations.messages import content_text

    wanted = parse_labels(where, "--where")
    with open_existing(db) as database:
        memory = chosen_memory(database, user, space, shared)
        found = memory.context(
            query,
            tokens=tokens,
            conversation=conversation,
            kinds=kinds,
            where=wanted,
            profile=profile,
            also=extra_spaces(database, also),
        )
    spoken = [turn for turn in found.messages if "role" in turn]  # Not a Responses item.
    turns = [f"{turn['role']}: {content_text(turn.get('content'))}" for turn in spoken]
    text = "\n".join(filter(None, [found.text, *turns]))
    show_result(json, found, text, "Nothing related was found that fits.")


@app.command()
def profile(
    tokens: Annotated[int, typer.Option(help="The most tokens to use.")] = 400,
    kinds: Kinds = None,
    where: Where = None,
    db: Db = None,
    user: User = "default",
    space: Space = "default",
    shared: Shared = None,
    json: Json = False,
) -> None:
    """Print pinned notes and what is known of the user, as text for a prompt."""
    wanted = parse_labels(where, "--where")
    with open_existing(db) as database:
        memory = chosen_memory(database, user, space, shared)
        found = memory.profile(tokens=tokens, kinds=kinds, where=wanted)
    show_result(json, found, found.text, f"Nothing is known in {describe_space(memory)}.")


@app.command()
def conversations(
    limit: Annotated[int, typer.Option(help="How many to show.")] = 20,
    offset: Annotated[int, typer.Option(help="How many of the latest to skip.")] = 0,
    db: Db = None,
    user: User = "default",
    space: Space = "default",
    shared: Shared = None,
    json: Json = False,
) -> None:
    """List conversations by their last message, newest first."""
    with open_existing(db, embedder="none") as database:
        found = chosen_memory(database, user, space, shared).recent_conversations(
            limit=limit, offset=offset
        )
    rows = [(one.name, f"{one.last_at:%Y-%m-%d %H:%M}", one.messages, one.title) for one in found]
    headings = ["Name", "Last message", "Messages", "Title"]
    show_listing(json, found, headings, rows, "No conversations.")


@app.command()
def learn(
    db: Db = None,
    user: User = "default",
    space: Space = "default",
    shared: Shared = None,
    json: Json = False,
) -> None:
    """Extract facts from new messages, with the LLM that WELLKEPT_LLM names."""
    with open_existing(db) as database, progress_bar("Learning"):
        learned = chosen_memory(database, user, space, shared).learn()
    if json:
        show_json(learned)
    else:
        for fact in learned.facts:
            show(f"{fact.subject} {fact.predicate} {fact.object}")
        facts = counted(len(learned.facts), "fact")
        entities = counted(len(learned.entities), "entity")
        say(f"Learned {facts} and {entities} from {counted(learned.messages, 'message')}.")
    for conversation, error in learned.errors.items():
        say(f"Error in the conversation {conversation!r}: {error}", "red")
    if learned.errors:
        raise typer.Exit(1)


@app.command()
def forget(
    id: Annotated[str, typer.Argument(help="The id that remember or recall printed.")],
    db: Db = None,
    user: User = "default",
    space: Space = "default",
    shared: Shared = None,
    json: Json = False,
) -> None:
    """Remove one item, and whatever was derived from it."""
    with open_existing(db) as database:
        memory = chosen_memory(database, user, space, shared)
        if not memory.forget(id):
            raise NotFound(f"There is no item {id!r} in {describe_space(memory)}.")
    show_result(json, {"id": id, "forgotten": True}, "", "Forgotten.")


def _describe(hit: Hit, explain: bool) -> Text:
    source = hit.name or hit.role if hit.kind == "message" else hit.kind
    shared = f"shared {hit.space}" if hit.shared else None
    about = [f"{hit.at:%Y-%m-%d}", shared, source, hit.conversation, hit.id]
    details = [" · ".join(filter(None, about))]
    if explain:
        shares = sorted(hit.signals.items(), key=lambda share: -share[1])
        details.append(", ".join(f"{name} {share:+.2f}" for name, share in shares))
    margin = "\n      "
    return Text.assemble(
        (f"{hit.score:.2f}  ", "bold green" if hit.score >= 0.5 else "yellow"),
        plain(hit.text.strip().replace("\n", margin)),
        plain(margin + margin.join(details), "dim"),
    )
