"""`add` reads each provider's and framework's messages."""

import pytest
from google.genai import types as gemini
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_to_dict

from wellkept import InvalidInput

FUNCTION = {"name": "weather", "arguments": '{"city": "Porto"}'}
CHAT = [
    {"role": "user", "content": "Rain in Porto?"},
    {
        "role": "assistant",
        "tool_calls": [{"id": "weather-1", "type": "function", "function": FUNCTION}],
    },
    {"role": "tool", "tool_call_id": "weather-1", "content": '{"rain": false}'},
    {"role": "assistant", "content": "Porto is dry."},
]
LANGCHAIN = [
    HumanMessage("Rain in Porto?"),
    AIMessage("", tool_calls=[{"id": "weather-1", "name": "weather", "args": {"city": "Porto"}}]),
    ToolMessage('{"rain": false}', tool_call_id="weather-1"),
    AIMessage("Porto is dry.", response_metadata={"finish_reason": "stop"}),
]
GEMINI = [
    {"role": "user", "parts": ["Rain in Porto?"]},
    {"role": "model", "parts": [{"functionCall": {"name": "weather", "args": {"city": "Porto"}}}]},
    {
        "role": "user",
        "parts": [{"functionResponse": {"name": "weather", "response": {"rain": False}}}],
    },
    {"role": "model", "parts": [{"text": "Hmm", "thought": True}, {"text": "Porto is dry."}]},
]
CONVERTED = {
    "LangChain objects": LANGCHAIN,
    "LangChain dicts": messages_to_dict(LANGCHAIN),
    "LangChain dumps": dumpd(LANGCHAIN),
    "LangChain fields": [message.model_dump() for message in LANGCHAIN],
    "Gemini": GEMINI,
    "Gemini objects": [
        gemini.UserContent("Rain in Porto?"),
        *map(gemini.Content.model_validate, GEMINI[1:]),
    ],
    "text": [
        {"role": "user", "text": "Rain in Porto?"},
        *CHAT[1:3],
        {"role": "model", "text": "Porto is dry."},
    ],
}
AS_GIVEN = {
    "Responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "Rain in Porto?"}]},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "function_call", "id": "fc_1", "call_id": "c", **FUNCTION},
        {"type": "function_call_output", "call_id": "c", "output": "No rain in Porto"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "Porto is dry."}]},
    ],
    "Assistants": [
        {"role": role, "content": [{"type": "text", "text": {"value": text, "annotations": []}}]}
        for role, text in (("user", "Rain in Porto?"), ("assistant", "Porto is dry."))
    ],
    "Anthropic": [
        CHAT[0],
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "No"}]},
        CHAT[3],
    ],
}


@pytest.fixture
def ada(keyword_db):
    return keyword_db.memory("ada")


def sent(memory, conversation):
    return memory.context("anything", conversation=conversation).messages


def test_other_shapes_become_chat_messages(ada):
    for name, messages in CONVERTED.items():
        ada.conversation(name).add(messages)
        assert [
            {k: v for k, v in one.items() if v and k != "id"} for one in sent(ada, name)
        ] == CHAT, name


def test_what_a_provider_takes_is_searchable_and_comes_back_as_given(keyword_db):
    for name, messages in AS_GIVEN.items():
        memory = keyword_db.memory(name)
        memory.conversation().add(messages)
        assert sent(memory, "default") == messages
        assert {hit.text for hit in memory.recall("Porto")} == {"Rain in Porto?", "Porto is dry."}


def test_a_message_with_an_id_is_stored_once(ada):
    chat, question = ada.conversation(), HumanMessage("Hi", id="1", additional_kwargs={"app": "x"})
    [first] = chat.add(question)
    chat.add([question, AIMessage("Helo", id="2")])
    chat.add(AIMessage("Hello", id="2"))

    assert [message.content for message in chat.messages()] == ["Hi", "Hello"]
    assert chat.messages()[0] == first
    assert first.metadata == {"app": "x"}


def test_different_messages_that_share_an_id_are_all_kept(ada):
    def said(role, text, id=7):
        return {"role": role, "content": text, "id": id}

    chat = ada.conversation()
    for _ in range(2):
        chat.add([said("user", "a"), said("user", "b")])
        chat.add(said("assistant", "c"))
    for text in "de":
        chat.add(said("assistant", text, "__fake_id__"))

    assert [message.content for message in chat.messages()] == list("abcde")


@pytest.mark.parametrize(
    "result",
    [CHAT[2], {"role": "tool", "content": "x"}, AS_GIVEN["Responses"][3], AS_GIVEN["Anthropic"][2]],
)
def test_a_result_without_its_call_is_stored_but_not_sent(ada, result):
    assert len(ada.conversation().add([CHAT[0], result, CHAT[3]])) == 3
    assert sent(ada, "default") == [CHAT[0], CHAT[3]]


@pytest.mark.parametrize(
    "call", [CHAT[1:2], AS_GIVEN["Responses"][1:3], AS_GIVEN["Anthropic"][1:2]]
)
def test_a_call_without_its_result_is_sent_only_until_the_user_speaks_again(ada, call):
    ada.conversation().add([CHAT[0], *call])
    assert sent(ada, "default") == [CHAT[0], *call]

    ada.conversation().add(again := {"role": "user", "content": "Hello?"})
    assert sent(ada, "default") == [CHAT[0], again]


@pytest.mark.parametrize("parts", [7, [7], [{"functionCall": "weather"}]])
def test_malformed_parts_are_refused(ada, parts):
    with pytest.raises(InvalidInput):
        ada.conversation().add({"role": "user", "parts": parts})
