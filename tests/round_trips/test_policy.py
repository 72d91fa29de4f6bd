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
    without = counts("Peanuts second")
    far_db.set_policy(history=True, redact=True, review=True, keep_days={"message": 9, "note": 9})

    assert counts(f"Peanuts {secret}") == without
    assert (without["history"], without["increment"]) == (1, 2)


def test_the_policy_and_the_profile_keep_to_their_budgets(far, far_db, size):
    memory = far_db.memory("ada")
    far_db.set_policy(history=True)
    for number in range(size):
        note = memory.remember(f"I have {number} cats.", key="cats", pinned=True)
        memory.conversation().add({"role": "user", "content": f"My locker is {number}."})
    operations = {
        "profile": (2, memory.profile),
        "pinned notes": (1, lambda: memory.notes.list(pinned=True)),
        "restore": (3, lambda: memory.restore(note.id, 1)),
        "policy": (1, far_db.policy),
        "set a flag": (1, lambda: far_db.set_policy(review=True)),
        "set limits": (2, lambda: far_db.set_policy(keep_days={"note": 3})),
        "sweep, with nothing to remove": (4, far_db.sweep),
    }

    taken = {name: far.count(call) for name, (_, call) in operations.items()}

    assert taken == {name: budget for name, (budget, _) in operations.items()}
