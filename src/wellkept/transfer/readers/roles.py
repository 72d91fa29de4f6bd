"""The role that a log's word for a speaker stands for."""

import re
from functools import lru_cache

from wellkept.transfer.parsing.fields import keyword, plain_name

USER, ASSISTANT = "user", "assistant"
#: Words that say nothing but the role, and so are not kept as a name.
PLAIN = {
    **{role: role for role in (USER, ASSISTANT, "system", "developer", "tool", "function")},
    **dict.fromkeys(("ai", "bot", "chatbot", "model", "gpt", "chatgpt"), ASSISTANT),
    "human": USER,
}

_SUFFIX = r"(message|msg|input|response|reply|turn|text)?\d*"
_USERS = re.compile(
    "(user|enduser|human|customer|client|visitor|guest|patient|student|caller|you|me"
    "|question|prompt|query|input|request"
    f"|usuario|usuário|utente|utilisateur|benutzer|nutzer|пользователь|用户|ユーザー|사용자){_SUFFIX}"
)
_ASSISTANTS = re.compile(
    "((ai|virtual|support)?(assistant|agent)|ai|bot|chatbot|model|llm|support"
    "|answer|response|reply|output|completion"
    f"|asistente|assistente|assistent|ассистент|бот|助手|アシスタント|챗봇){_SUFFIX}"
    # A model's name alone or with its version, but not Claude Monet.
    "|(google|openai|anthropic|meta)?(chatgpt|gpt|claude|gemini|bard|copilot|llama|ollama|mistral"
    r"|grok|deepseek|qwen|perplexity|openai)(\d.*|(ai|pro|flash|opus|sonnet|haiku|code)(\d.*)?)?"
)
# As a word of its own: Support Bot, HelpBot and helper_bot, but not Talbot.
_ENDS_AS_A_BOT = re.compile(r"(?i:[\W_](bot|assistant)|chatbot|gpt)\W*$|(Bot|[a-z ]AI)$")


def role_of(word: object) -> str | None:
    """None for a word that tells no role, such as a person's name."""
    return _role_of(word[:100]) if isinstance(word, str) else None


@lru_cache(maxsize=1000)
def _role_of(word: str) -> str | None:
    if role := PLAIN.get(keyword(word)):
        return role
    if _USERS.fullmatch(name := plain_name(keyword(word))):
        return USER
    return ASSISTANT if _ASSISTANTS.fullmatch(name) or _ENDS_AS_A_BOT.search(word) else None
