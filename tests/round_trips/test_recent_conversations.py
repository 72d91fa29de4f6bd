def test_recent_conversations_take_one_trip(far, far_db, size):
    memory = far_db.memory("ada")
    for number in range(size):
        memory.conversation(f"chat {number}").add({"role": "user", "content": "Hello"})

    assert far.count(memory.recent_conversations) == 1
