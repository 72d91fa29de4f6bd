def test_a_policy_costs_no_round_trip(far, far_db, size):
    memory, secret = far_db.memory("ada", by="bot"), "ghp_" + "Ab1" * 12
    turns = [{"role": "user", "content": f"Peanuts {number}"} for number in range(size)]

    def counts(text):
        chat = memory.conversation(text)
        chat.add(turns)
        note = memory.remember("Old", key="plan")
        operations = {
            "replace": lambda: memory.remember(text, key="plan"),
            "add": lambda: chat.add({"role": "user", "content": text}),
            "get": lambda: memory.get(note.id),
            "recall": lambda: memory.recall(text),
            "summary": chat.summary,
            "context": lambda: memory.context(text, conversation=chat.name),
            "history": lambda: memory.history(note.id),
            "increment": lambda: memory.working.increment("n"),
            "forget": lambda: memory.forget(note.id),
        }
        return {name: far.count(call) for name, call in operations.items()}

    counts("Peanuts first")
    without = counts("Peanuts")
    far_db.set_policy(history=True, redact=True, review=True, keep_days={"message": 9, "note": 9})

    assert counts(f"Peanuts {secret}") == without
    assert (without["history"], without["increment"]) == (1, 2)
