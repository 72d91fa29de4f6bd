"""A support bot's prompts: the company's handbook and one customer's history, in one budget.

    python examples/support_bot.py

It runs offline, and prints what a model would be sent instead of calling one.
"""

import tempfile
from pathlib import Path

import wellkept

HANDBOOK = {
    "errors.md": """\
# Error codes

## Model One

| Code | Meaning | What to do |
|---|---|---|
| E04 | The water tank is empty | Refill it to the line |

## Model Pro

| Code | Meaning | What to do |
|---|---|---|
| E04 | The grinder is jammed | Unplug the machine and brush out the beans |
""",
    "warranty.md": """\
---
title: Warranty
url: https://example.com/help/warranty
---
If an error comes back within two years of purchase, we replace the machine free of charge.
""",
    "voucher.md": "# Spring voucher\n\nThe voucher SPRING takes 10% off any machine.",
}


def answer(db, customer, ticket, message):
    memory = db.memory(customer)
    context = memory.context(message, conversation=ticket, also=[db.shared("handbook")], tokens=400)
    memory.conversation(ticket).add({"role": "user", "content": message})
    print(f"--- {customer}, {ticket}: {message}\n{context.text}\n")
    # A real bot sends context.text, context.messages and the message to its model,
    # and adds the reply to the conversation.


def main():
    with tempfile.TemporaryDirectory() as home, wellkept.connect(Path(home, "support.db")) as db:
        folder = Path(home, "handbook")
        folder.mkdir()
        for name, text in HANDBOOK.items():
            (folder / name).write_text(text, encoding="utf-8")
        db.import_file(folder, shared="handbook", sync=True)

        answer(db, "ada", "ticket 1", "I bought a Model Pro in March. It shows E04.")
        answer(db, "bob", "ticket 2", "I have a Model One. Is there a voucher for a second one?")

        (folder / "voucher.md").unlink()  # The offer ends.
        db.import_file(folder, shared="handbook", sync=True)

        answer(db, "ada", "ticket 3", "The error came back. Can you replace my machine?")
        answer(db, "bob", "ticket 4", "Is the voucher still valid?")


if __name__ == "__main__":
    main()
