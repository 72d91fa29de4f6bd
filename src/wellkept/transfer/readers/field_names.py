"""What a column or field may hold (its senses), going by its name in any spelling."""

import re
from collections.abc import Iterable
from functools import lru_cache

from wellkept.transfer.parsing.fields import plain_name

#: The senses of a column that may tell whose a record is, best first.
USER_SENSES = ("user", "user or speaker", "customer")

_HUMAN = "(user|human|customer|client|student|patient|visitor|you|your)"
_BOT = "(bot|chatbot|assistant|ai|gpt|chatgpt|claude|gemini)"
_MACHINE = "(model|llm|agent|system)"
_WORDS = "(message|msg|text|content|body|utterance|said|says)"
_ASKED = "(input|query|question|prompt|request)"
_ANSWERED = "(response|reply|answer|output|completion)"
_SPEAKER = "(sender|author|speaker|from|participant|actor)"
_CHAT = "(conversation|convo|conv|chat|thread|session|dialogue|dialog)"
_ID = "(id|uuid|guid|key|number|num|no|identifier)"
_CUSTOMER = "(customer|cust|client|patient|student|learner|visitor|guest|subscriber|caller|owner)"
_MEMBER = "(member|person|player|employee|contact)"
_PERSONS_ID = "(id|uuid|guid|uid|identifier|hash|number|no|ref|email|phone|login|handle)"
# Any first word, as in external_user_id, but one that points to someone else or asks a question.
_QUALIFIER = "(?!to|recipient|receiver|target|reply|parent|mention|assign|agent|bot|is|new).{0,12}"

# For each sense, patterns that match a whole name. They are separated by spaces, best first.
_PATTERNS = {
    "text": "content message text body messagetext messagecontent messagebody msg utterance "
    f"(chat|raw|full|plain|original)?{_WORDS}{{1,2}}(s|value|raw)? transcript|comment|value "
    "mensaje|mensagem|messaggio|nachricht|texte?o?|inhalt|contenu|contenido|сообщение|текст"
    "|内容|消息|メッセージ|메시지",
    "prompt": f"{_HUMAN}s?({_ASKED}|{_WORDS}){{1,2}} instruction "
    f"{_ASKED}{{1,2}}({_WORDS}|asked)? {_WORDS}(from)?{_HUMAN} "
    "pregunta|pergunta|domanda|frage|вопрос|问题|質問|질문 (?!system).*(question|query)",
    "human": _HUMAN,
    "reply": f"({_BOT}|{_MACHINE}){{1,2}}s?{_ANSWERED}{_WORDS}? {_BOT}{{1,2}}s?{_WORDS}{{1,2}} "
    f"{_ANSWERED}{{1,2}}{_WORDS}? ({_ANSWERED}|{_WORDS})(from)?{_BOT} (agent|model|llm){_WORDS} "
    "respuesta|resposta|risposta|réponse|antwort|ответ|回答|回复|답변 "
    f"(?!{_HUMAN}|expected|correct).*(response|answer|reply) {_BOT}{{1,2}} .+bot result",
    "machine": _MACHINE,
    "role": "role senderrole authorrole speakerrole sendertype authortype "
    f"{_SPEAKER}(role|type)|(message|msg|chat)role rolle|rol|роль|角色",
    "kind": "(message|msg|entry|user)?(type|kind|source|origin|side)",
    "flag": f"(is|from|isfrom|by|sentby)({_HUMAN}|{_BOT}|me|agent)(message|msg|response)?|{_BOT}",
    "human flag": f".*({_HUMAN}|me)(message|msg)?",
    "listener": ".*(to|recipient|receiver|target)(name|type|role|id)?",
    "name": "name speaker author sender from sendername authorname speakername username user who "
    f"{_SPEAKER}(name)?|sentby|(display|nick|full|customer)name|nick|character "
    f"{_SPEAKER}{_ID} absender|remitente|отправитель|发送者",
    "time": "at timestamp datetime createdat sentat created sent ts timestamputc createtime",
    "date": "date",
    "possible time": "(?!.*(updat|modif|edit|delet|expir|birth|due|(?<!s)end|last|join|id$))"
    ".*(time|date|stamp|creat|sen[dt]|post|when|logged|received|start|utc|insert|record|occur"
    "|added|submit|publish|saved).* "
    "day|dt|fecha|data|datum|дата|время|时间|日期|日時 "
    "(last)?(updated?|modified)(at|on)?",
    "start": "(created|started|start|creation)(at|on|time|date)?",
    "clock": "time .*(time|hour|clock|zeit|heure|hora|время).*",
    "user": f"userid user(uuid|guid|uid) {_QUALIFIER}userid {_CUSTOMER}(id|uuid) "
    f"{_QUALIFIER}(user|{_CUSTOMER}|{_MEMBER}){_PERSONS_ID}",
    "user or speaker": f"user username {_SPEAKER}{_PERSONS_ID} {_QUALIFIER}user(name)? "
    f"email(address)?|(phone|mobile)(number|no)?|login {_MEMBER}(name)?",
    "customer": f"uid|distinctid|openid|waid {_CUSTOMER}(name)? "
    f"(account|acct|profile){_PERSONS_ID}|account(name)?",
    "conversation": "conversation conversationid chat chatid thread threadid session sessionid "
    f"channel conversationname {_CHAT}{{1,2}}{_ID}? (room|channel|ticket|chatroom){_ID}|room "
    f".+{_CHAT}{_ID} {_CHAT}(name|title)",
    "title": f"{_CHAT}?title",
    "id": "messageid key id",
}
_COMPILED = {sense: list(map(re.compile, text.split())) for sense, text in _PATTERNS.items()}


def named(columns: Iterable[str], *senses: str) -> list[str]:
    """The columns whose names have any of these senses, best first."""
    ranks = {column: found for column in columns if (found := _senses(column))}
    ranked = (
        sorted((c for c in ranks if sense in ranks[c]), key=lambda c: ranks[c][sense])
        for sense in senses
    )
    return list(dict.fromkeys(column for some in ranked for column in some))


def means(column: str, sense: str) -> bool:
    return sense in _senses(column)


def spelled(columns: Iterable[str], name: str) -> list[str]:
    """Returns the columns that have this name, ignoring case and separators."""
    names = list(columns)
    return [name] if name in names else [c for c in names if plain_name(c) == plain_name(name)]


@lru_cache(maxsize=20_000)  # More than a spreadsheet has columns.
def _senses(column: str) -> dict[str, int]:
    """Returns each sense with the rank of its best pattern. Text in brackets is ignored."""
    name = plain_name(column[:100].partition("(")[0])
    matches = (
        (sense, rank)
        for sense, patterns in _COMPILED.items()
        for rank, pattern in reversed(list(enumerate(patterns)))
        if pattern.fullmatch(name)
    )
    return dict(matches)
