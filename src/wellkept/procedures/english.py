"""The English that two requests may differ in, and still be the same.

Only what is harmless is listed. Any other difference tells requests apart, so no list of
opposites, negations or names has to be complete.
"""

import re


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


DETERMINERS = _words("a an the any all what which that those these its their")
BEING = _words("am is are was were be been being")
GRAMMAR = (
    DETERMINERS
    | BEING
    | _words("do does did has have had having will would can could there it they them ones also")
)
# Grammar matters after all where two requests take opposite sides.
CONTRASTS = [
    (_words("was were did had"), _words("will am is are do does")),
    (_words("all"), _words("any")),
]
# Words that say little more than that a thing is there.
LIGHT = _words(
    "available offer offers offered offering provided given exist exists contain contains "
    "containing include includes stored located considered actually please"
)

# Prepositions that only place a thing, and serve for one another, and those that give it a role.
PLACING = _words("in on at of for during within across among")
DIRECTING = _words(
    "to from by with without into onto as than before after since until above below over under "
    "against between per via through"
)
# These place a time without any preposition.
TIMING = _words("next last this today tomorrow yesterday daily weekly monthly yearly")
# These play the same part wherever they stand.
ROAMING = _words("when where why i we he she")

# Nouns that only say what kind of thing a name beside them is: "the orders_2024 table".
CLASSIFIERS = _words(
    "table dataset database column field file folder bucket project service server repository "
    "branch account team department company customer user product order invoice ticket document "
    "report course program subject topic term year month city country region"
)

# The first word of each group stands for the others.
_SYNONYMS = """
    every/each who/whom anyone/anybody someone/somebody not/no among/amongst start/begin
    large/big larger/bigger largest/biggest hard/difficult fast/quick often/frequently/regularly
    required/needed/necessary/mandatory/compulsory require/need allowed/permitted buy/purchase
    delete/remove change/modify choose/pick calculate/compute finish/complete besides/except
    folder/directory repository/repo picture/photo email/e-mail customer/client company/firm
    course/class term/semester exam/examination teacher/instructor/professor/lecturer
"""
SYNONYMS = {word: group.split("/")[0] for group in _SYNONYMS.split() for word in group.split("/")}

_POLITE = r"(?:(?:can|could|would|will) you|i (?:want|need|would like)(?: you)? to|please|kindly)"
_ASKING = (
    r"(?:(?:tell|show|give|find|get) (?:me|us)(?: about)?|inform me (?:of|about)|let me know"
    r"|(?:can|could|may) i (?:get|have|see|know)|(?:do you )?know|i wonder|find out|look up"
    r"|explain(?: to me)?|list|show|find|name|display|identify|is it true(?: that)?)"
    r"(?: (?:if|whether|(?:a|the) list of))?"
)
# Longer ways of saying one thing, applied in this order.
RESPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), spelling)
    for pattern, spelling in {
        r"\b(?:cannot|ca ?n't)\b": "can not",
        r"\bwo ?n't\b": "will not",
        r" ?n't\b": " not",
        r"\b(what|that|there|who|it|when|where) ?'s\b": r"\1 is",
        r" ?'(?:re|m)\b": " be",
        r" ?'ve\b": " have",
        r" ?'(?:d|ll)\b": " would",
        r"\b(?:is it possible (?:for me )?to|(?:am|will) i (?:be )?able to)\b": "can i",
        rf"(?:^|(?<=, ))(?:{_POLITE} )*(?:{_ASKING}(?= ))?": "",
        r"\b(?:am|is|are|be) going to\b|\bgoing to (?=be\b)|\bto (?=be\b)": "will ",
        r"\b(?:(?:total )?(?:number|count|quantity) of|how many)\b": "howmany",
        r"\b(?:at )?(?:what|which) times?\b(?! zone)": "when",
        r"\b(?:make sure|verify|ensure|confirm|check)(?: (?:that|if|whether))?\b": "check",
        r"\bout of (?=the|all)": "among ",
        r"\b(which|what) one\b|\bthe one\b": "which",
        r"\bone of\b(?= the)": "among",
        r"\b(?:every|each|per) (week|month|year)\b": r"\1ly",
        r"\b(?:every|each|per) day\b": "daily",
        r"\bmost difficult\b": "hardest",
        r"\bleast difficult\b": "easiest",
        r"\b(?:other than|apart from|aside from)\b": "besides",
        r"\bprior to\b": "before",
    }.items()
]
