"""Three chats with the policy agent, each in a new process. Or one chat of your own.

python examples/policy_agent [--db URL] [--user USER MESSAGE]

To keep the policies in Firestore, set WELLKEPT_PROCEDURES=firestore://PROJECT/DATABASE.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
STORY = [
    ("ada", "Write a policy that checks customer_data for personal data"),
    ("ada", "now run it on sales_data"),
    ("bo", "Does sensor_data hold any personal information about people?"),
]


async def chat(user: str, message: str) -> None:
    from google.adk.runners import Runner
    from google.genai import types

    from policy_agent.agent import db, root_agent
    from wellkept.integrations.adk import WellkeptMemoryService, WellkeptSessionService

    sessions = WellkeptSessionService(db)
    runner = Runner(
        app_name="policy_agent",
        agent=root_agent,
        session_service=sessions,
        memory_service=WellkeptMemoryService(db),
    )
    session = await sessions.create_session(app_name="policy_agent", user_id=user)
    content = types.Content(role="user", parts=[types.Part(text=message)])
    print(f"{user}: {message}")
    async with db, runner:
        async for event in runner.run_async(
            user_id=user, session_id=session.id, new_message=content
        ):
            for call in event.get_function_calls():
                print(f"  [{call.name}]")
            if event.is_final_response() and event.content:
                print(
                    "agent:", "".join(part.text or "" for part in event.content.parts), end="\n\n"
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("message", nargs="?", help="what to say in a new chat")
    parser.add_argument("--user", default="ada")
    parser.add_argument("--db", help="default: a temporary file, or for one chat policy_agent.db")
    options = parser.parse_args()
    if options.message:
        os.environ["WELLKEPT_URL"] = options.db or "policy_agent.db"
        sys.path.insert(0, str(FOLDER.parent))
        asyncio.run(chat(options.user, options.message))
        return
    with tempfile.TemporaryDirectory() as scratch:
        db = options.db or Path(scratch, "policy_agent.db")
        for user, message in STORY:
            command = [sys.executable, FOLDER, "--db", db, "--user", user, message]
            if status := subprocess.call(command):
                sys.exit(status)


if __name__ == "__main__":
    main()
