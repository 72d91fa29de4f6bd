"""The events of Claude Code and Codex, with the fields that their documents give."""

import io
import json

from wellkept.integrations.coding_agents.hook import Hook


def event(name, folder, session, **fields):
    common = {"session_id": session, "cwd": str(folder), "transcript_path": None}
    return json.dumps({"hook_event_name": name, **common, **fields})


def context_in(answer, name):
    """What an answer adds. Codex refuses any other key."""
    if not answer:
        return ""
    added = json.loads(answer)["hookSpecificOutput"]["additionalContext"]
    assert json.loads(answer) == {
        "hookSpecificOutput": {"hookEventName": name, "additionalContext": added}
    }
    return added


class AgentSession:
    """Calls the hook in this process."""

    def __init__(self, url, folder, id):
        self.url, self.folder, self.id = url, folder, id

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text, **fields):
        return self.send("UserPromptSubmit", prompt=text, **fields)

    def stop(self, text, **fields):
        assert not self.send("Stop", last_assistant_message=text, stop_hook_active=False, **fields)

    def send(self, name, **fields):
        stdin = io.BytesIO(event(name, self.folder, self.id, **fields).encode())
        answer, problem = Hook(db=self.url).run(stdin)
        assert problem is None
        return context_in(answer, name)
