"""What the ranker knows of English. Text in other languages simply matches none of it."""

import re

STOP_WORDS = frozenset(
    """
    a about above after again against all also am an and any are aren't as at be because been
    before being below between both but by can can't cannot could couldn't did didn't do does
    doesn't doing don't down during each ever few for from further had hadn't has hasn't have
    haven't having he her here hers herself him himself his how i if in into is isn't it its itself
    just many me might more most much my myself no nor not of off on once only or other our ours
    ourselves out over own same shall she should shouldn't so some such than that the their theirs
    them themselves then there these they this those through to too under until up us very was
    wasn't we were weren't what when where which while who whom whose why will with won't would
    wouldn't you your yours yourself yourselves
    """.split()  # noqa: SIM905
)

# The stemmer knows only regular endings. Forms that are as often other words are left out.
_IRREGULAR = """
    become:became begin:began,begun blow:blew,blown break:broke,broken bring:brought build:built
    buy:bought catch:caught choose:chose,chosen come:came deal:dealt dig:dug draw:drew,drawn
    drink:drank,drunk drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt
    fight:fought find:found fly:flew,flown forget:forgot,forgotten freeze:froze,frozen
    get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard
    hide:hid,hidden hold:held keep:kept know:knew,known lead:led learn:learnt lend:lent lose:lost
    make:made mean:meant meet:met pay:paid ride:rode,ridden run:ran say:said see:saw,seen
    seek:sought sell:sold send:sent shoot:shot show:shown sing:sang,sung sit:sat sleep:slept
    speak:spoke,spoken spend:spent stand:stood steal:stole,stolen swim:swam,swum take:took,taken
    teach:taught tell:told think:thought throw:threw,thrown understand:understood wake:woke,woken
    wear:wore,worn win:won write:wrote,written
    child:children,kid,kids foot:feet man:men mouse:mice person:people tooth:teeth wife:wives
    woman:women mother:mom,mum father:dad favorite:favourite,favourites color:colour,colours
"""
BASE_FORMS = {
    form: base
    for base, _, forms in (entry.partition(":") for entry in _IRREGULAR.split())
    for form in forms.split(",")
}

# Words of a question that say how it is asked, and not what about.
FRAMING_WORDS = """
    ask chat conversation detail discuss discussion earlier give happen help kind know list mention
    please previous recall remember remind say sort summarise summarize summary talk tell thing
    topic type
"""
LAST_TIME_WORDS = "last latest time session leave left same run try pick continue repeat rerun redo"
WORDLIKE_NAMES = frozenset(
    "art bill dawn grace hope jack joy mark max may pat rob rose sue will".split()  # noqa: SIM905
)
NOT_NAMES = (STOP_WORDS - WORDLIKE_NAMES) | {"user", "assistant", "agent", "model", "human", "ai"}


def _any_of(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{phrases})\b")


# Cues in what is stored. All are matched against folded text.
TIME_WORDS = _any_of(
    r"ago|just|last|next|recently|since|tomorrow|tonight|[a-z]{2,6}day|(?:week|month|year)s?|weekend"
)
NUMBER_WORDS = _any_of("two|three|four|five|six|seven|eight|nine|ten|twice|first|second|third")
STANDING_WISH = _any_of("always|never|prefer|prefers|from now on|favou?rite")
ASSENT = re.compile(r"\W*(?:yes|yeah|yep|sure|ok|okay|thanks|thank you|got it|(?:that )?sounds)\b")
_CHANGING = (
    "changed|moved|relocated|switched|rescheduled|postponed|cancell?ed|replaced|renamed|updated"
)
# "I moved" reports a change in the speaker's life. "I moved the sofa" may be about anything.
CHANGE = _any_of(
    "actually|correction|^update|instead|no longer|any ?more|i meant|scratch that|my mind"
    f"|quit|(?:{_CHANGING})(?! (?:the|a|an|my|our|his|her|their|some) )"
)
NOVELTY = _any_of(f"now|new|nowadays|these days|currently|stopped|{_CHANGING}")
SELF_DESCRIPTION = _any_of(
    r"i(?:'?m| am) (?:an?|allergic|from|based)|i (?:really |don't |do not )?"
    r"(?:like|love|hate|prefer|enjoy|live|work|own|eat|drink|drive|play|speak|use)"
    r"(?! (?:it|that|this|the)\b)|(?:i|we) have (?:an?|two|three)|my(?: \w+){1,3} (?:is|are)"
)
SUPPOSING = re.compile(r"\W*(?:(?:what )?if i (?:were|was|had|won)|suppose|imagine|pretend)\b")
RETRACTION = _any_of(
    "i was (?:wrong|mistaken)|my (?:mistake|error|apologies|bad)|correction"
    "|i mis(?:read|spoke|typed)|i stand corrected|good catch|scratch that"
    "|that(?:'s| is| was) (?:not right|not correct|wrong|incorrect)"
)

# Cues in a question.
QUESTION_WORDS = _any_of("and|are|did|does|has|how|the|what|when|where|which|who|why|would")
FIRST_PERSON = _any_of("i|me|my")
FRAMING_PHRASES = _any_of("how (?:long|old|far|often)")
ASKS_WHEN = _any_of(
    "^when|when (?:did|do|does|is|was|were|will)|how long|(?:what|which) (?:year|month|day|date)"
    "|how many (?:days|weeks|months|years)"
)
ASKS_AMOUNT = _any_of("how (?:many|much|long|old|far|often)")
ASKS_NAME = _any_of("where|who|which|name|called")
ASKS_ASSISTANT = _any_of(
    "(?:did|have) you|you(?:'ve| had| have)? (?:said|told|gave|wrote|made|sent|[a-z]{2,}[^e]ed)"
    "|your (?:advice|answer|idea|recommendation|suggestion)s?|assistant|remind me"
    "|our (?:last|previous|earlier) (?:chat|conversation|discussion)"
)
ASKS_OVERVIEW = _any_of("summar(?:y|i[sz]e)|overview|recap")
ASKS_ADVICE = _any_of(
    "should|suggest|recommend|advice|tips|ideas|help me|how (?:do|can|to)|(?:can|could) you"
)
ASKS_LAST_TIME = _any_of(
    "(?<!the )last time|(?:our|the) (?:last|previous|latest) (?:chat|conversation|session|talk)"
    "|le(?:ft|ave) off|where were we|same as before"
    "|(?:carry on|continue|pick up|resume) from (?:earlier|before|yesterday)"
)
# Only near the start of a request: "they were on about that coin again" asks for nothing.
ASKS_AGAIN = re.compile(
    r"(?:^\W*+|[.!?,:]\s|\b(?:you|we|please|let'?s|to|now|just) )(?:[\w']+ ){0,2}"
    r"(?:(?:that|the same|this|(?:do|run|try) it)(?: \w+){0,3} (?:again|once more|one more time)"
    r"|(?:repeat|re-?run|re-?do) (?:it|that|this|the (?:same|last))|same again"
    r"|(?:the same|same thing),? (?:for|on|with|but))\b"
)
FORBIDS = _any_of("never|don'?t|do not")
ASKS_PAST = _any_of("first|originally|initially|previous|previously|before|earlier|used to|old")
