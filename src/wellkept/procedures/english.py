"""Word lists and rewrites for the ways in which two English requests can differ harmlessly.

Any difference that is not listed here makes two requests distinct, so there is no need for complete
lists of opposites, negations or names. Add an entry only if it holds in every domain.
"""

import re


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


DETERMINERS = _words("a an the any all what which that those these its their")
FORMS_OF_BE = _words("am is are was were be been being")
FUNCTION_WORDS = (
    DETERMINERS
    | FORMS_OF_BE
    | _words("do does did has have had having will would there it they them ones also")
)
# Capitalized in the middle of a sentence, these are names: "plan A", "email Will".
ALSO_NAMES = _words("A I Will")
# Function words do matter if each request has one from a different side of a pair.
CONTRASTS = [
    (_words("was were did had"), _words("will am is are do does")),
    (_words("all"), _words("any")),
    (_words("has have having contain contains containing include includes"), _words("in within")),
]
# Verbs that only say that something exists or is somewhere.
LIGHT_VERBS = _words("exist exists contain contains containing include includes stored located")

# Prepositions of place are interchangeable. Those of direction give their object a role.
LOCATIVES = _words("in on at of for during within across among")
DIRECTIONALS = _words(
    "to from by with without into onto as than before after since until above below over under "
    "against between per via through"
)
# These start an expression of time without a preposition.
TIME_WORDS = _words("next last this today tomorrow yesterday daily weekly monthly yearly")
# These mean the same at any position in a sentence.
ANY_POSITION = _words("when where why i can")

# Nouns that only say what kind of thing a name beside them is: "the orders_2024 table".
CLASSIFIERS = _words(
    "table dataset database column field file folder bucket project service server repository "
    "branch account team customer user product order invoice ticket document "
    "report job host cluster schema queue"
)

# Before a code, any noun is a classifier: "for flight BA123". This matches likely non-nouns.
NON_NOUN = re.compile(
    r"\w{1,4}|\w*(?:ed|ing|ly|al|ive|ous|ble|ic|ary|er|est|less|teen|ty|th)|(?:un|non|in)\w*|"
    r"except|besides?|outside|minus|three|seven|eight|eleven|twelve|first|second|third|every|"
    r"former|current|stale|fresh|empty|private|large|small|backup|mirror|shadow|remote|about"
)

# The first word of each group stands for the others.
_SYNONYMS = """
    can/could every/each who/whom anyone/anybody someone/somebody not/no among/amongst start/begin
    large/big larger/bigger largest/biggest fast/quick often/frequently
    required/needed/necessary/mandatory/compulsory require/need allowed/permitted buy/purchase
    delete/remove change/modify choose/pick calculate/compute finish/complete
    folder/directory repository/repo picture/photo run/execute empty/blank type/kind
    usually/normally/typically only/solely/exclusively about/regarding/concerning
"""
SYNONYMS = {word: group.split("/")[0] for group in _SYNONYMS.split() for word in group.split("/")}

_POLITE = r"(?:(?:can|could|would|will) you|i (?:want|need|would like)(?: you)? to)"
_ASKING = (
    r"(?:(?:tell|show|give|find|get) (?:me|us)(?: about)?|let me (?:know|see)"
    r"|(?:can|could|may) i (?:get|have|see|view|look at|know)|do you know|find out|look up"
    r"|list|show|view|find|display|identify|is it true that"
    r"|name(?= (?:all )?(?:the )?\w+s (?:for|of|in|that|which|with|without)\b))"
    r"(?: (?:if|whether|(?:a|the) list of))?"
)
# Rewrites of common phrases to one canonical form, applied in this order.
REWRITES = [
    (re.compile(pattern, re.IGNORECASE), spelling)
    for pattern, spelling in {
        r"\b(?:please|kindly)\b,? ?": "",
        r"\b(?:cannot|ca ?n't)\b": "can not",
        r"\bwo ?n't\b": "will not",
        r" ?n't\b": " not",
        r"\b(what|that|there|who|it|when|where) ?'s\b": r"\1 is",
        r" ?'(?:re|m)\b": " be",
        r" ?'ve\b": " have",
        r" ?'(?:d|ll)\b": " would",
        r"\b(?:is it possible (?:for me )?to|(?:am|will) i (?:be )?able to)\b": "can i",
        rf"(?:^|(?<=, ))(?:{_POLITE} )*(?:{_ASKING}(?= ))?": "",
        r"\b(?:am|is|are|be) going to\b": "will ",
        r"\b(?:(?:total )?(?:number|count|quantity) of|how many)\b|^count(?= the| all)": "howmany",
        r"\b(?:at )?what time\b(?= (?:is|are|was|were|do|does|did|will)\b)": "when",
        # A question may leave what it asks for at its end: "the cache has how many replicas?"
        r"^([^,]+) ((?:howmany|how|what)(?: \w+){0,2}|which \w+s) ?\?$": r"\2, \1",
        r"(?<!not )\b(?:ha(?:ve|s)|needs?|(?:is|are) required) to\b": "must",
        r"\b(?:(?:with|has|have|having) no|do(?:es)? not have(?! to)|lacks?|lacking)\b": "without",
        r"(?<=\b(?:and|but) )no\b": "without",
        r"\b(?:gets?|getting)(?= \w{3,}ed\b)": "be",
        r"\bhow (?:big|large)\b": "size",
        r"\bover(?= the (?:next|last|past)\b)": "during",
        r"(?<=\bthe )past(?= (?:\d|hour|day|week|month|year))": "last",
        r"(?<=\bthe )(?:upcoming|coming)(?= \w)": "next",
        r"\b(?:most recent|newest)\b": "latest",
        r"\b(?:more than|greater than|above)(?= \d)": "over",
        r"\b(?:less than|fewer than|below)(?= \d)": "under",
        r"\bwhich one\b": "which",
        r"\b(?:make sure|verify|ensure|check)(?: (?:that|if|whether))?\b": "check",
        r"\b(?:every|each|per) (week|month|year)\b": r"\1ly",
        r"\b(?:every|each|per) day\b": "daily",
        r"\b(?:other than|apart from|aside from)\b": "except",
        r"\bprior to\b": "before",
        # A particle is not a preposition: "turn on the alarm", "check in the parcel".
        r"\b(turn|switch|check|log|sign|opt|put|take|hand|zoom) (on|in)\b": r"\1_\2",
    }.items()
]
