"""What the ranker knows of English. Text in other languages simply matches none of it."""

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
