"""The commonest words of some languages besides English, which say nothing of a subject.

A large space learns that they are common. A small one can't, and would match on "ist der".
"""

from collections.abc import Set

from wellkept.recall.analysis import english, terms

# German, Spanish, French, Italian, Portuguese, Dutch and Russian, folded.
_LANGUAGES = [
    frozenset(words.split())
    for words in (
        """am an auf aus bei bin das dem den der des die du ein eine einem einen einer es fur habe
        hat ich im in ist mein meine meinem meinen meiner mit nach nicht sich sie sind und von wann
        war warum was welche welcher welches wer wie wir wo zu zum zur""",
        """a al como con cual cuando cuanto de del donde el en es esta la las lo los me mi mis no
        para por que quien se son su un una y yo""",
        """a au avec ce comment dans de des du en est et il je la le les ma mes mon ne ou pas pour
        quand que quel quelle qui se sont sur un une""",
        """a che chi come con cosa da del della di dove e gli ho i il in la le lo mi mia mio non per
        qual quale quando si sono un una""",
        """a as com como da de do e em eu meu minha na nao no o onde os para por qual quando que
        quem se um uma""",
        """aan dat de een en heb het hoe ik in is met mijn niet op te van voor waar wanneer wat
        welke wie zijn""",
        """а был была было в вы где да для до его ее есть же за зачем и из или к как какая какие
        какое какои когда кто ли меня мне мое мои моя мы на не но о он она они от по почему с
        сколько такое ты у что это я""",
    )
]
_LANGUAGE_TERMS = [frozenset(terms.of(" ".join(words))) for words in _LANGUAGES]
#: The terms with which these languages address someone.
YOU = terms.of("du dein deine deinen tu tus usted vous votre voce jij jouw ты вы твои твоя")
EVERY_TERM = sorted(frozenset(YOU).union(*_LANGUAGE_TERMS))


def prevail_in(said: Set[int]) -> bool:
    """Whether a stored text, of which only the terms are at hand, seems not to be English."""
    most = max(len(said & language) for language in _LANGUAGE_TERMS)
    return most > max(len(said & terms.STOP_TERMS), 1)


def among(words: Set[str]) -> Set[str]:
    """Those of the language that the words seem to be in. In English, "die" is a word like any."""
    found = max((words & language for language in _LANGUAGES), key=len)
    return found if len(found) > max(len(words & english.STOP_WORDS), 1) else frozenset()
