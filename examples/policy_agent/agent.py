"""The agent. It uses Gemini if GOOGLE_API_KEY or GEMINI_API_KEY is set, and else a script."""

import os

from google.adk.agents import Agent
from google.adk.tools.preload_memory_tool import PreloadMemoryTool

import wellkept
from wellkept.integrations.adk import procedure_tools, save_turn

from . import catalog
from .scripted import ScriptedModel

INSTRUCTION = """
You write and run data governance policies. A policy is a function check_policy(tables), where
each table is a dict with its name under "table" and a list of column names under "columns".
To run one, give run_procedure the dataset's name as its source, and no arguments.

If the user means a policy from an earlier conversation, take its id from there and run it.
Otherwise search first, and reuse a match that does what is asked. Write and save a new policy
only if there is none. Always give the policy's id in your answer.
"""

has_key = os.environ.get("GOOGLE_API_KEY") or os.environ.get("GEMINI_API_KEY")

db = wellkept.connect()
root_agent = Agent(
    name="policy_agent",
    model=Agent.DEFAULT_MODEL if has_key else ScriptedModel(),
    instruction=INSTRUCTION,
    tools=[PreloadMemoryTool(), *procedure_tools(db.procedures(), load=catalog.load)],
    after_agent_callback=save_turn,
)
