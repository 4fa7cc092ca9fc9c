"""The little English that search knows. Other languages are searched without these refinements."""

from __future__ import annotations

import re

from ..regex import lazy_pattern

FILLER = frozenset(
    """a about after again all also am an and any are as at be because been before being between
    both but by can could d did do does doing done during each for from had has have having he her
    hers him his how i if in into is it its just kind kinds ll m many me might more most much
    my of on or other our out over re s she should so some such t than that the their them then
    there these they this those to type types up us ve very was we were what when where which while
    who whom whose why will with would you your""".split()  # noqa: SIM905
)

IDLE = FILLER | frozenset(
    """already even ever only still too yet
    ahead alright awesome bit bye carry continue cool different else explain find fine give go
    going good got great hello help hey hi keep know let lets like look looks lot make morning need
    next nice no not now ok okay one perfect please proceed really recall remember remind right same
    show something sorry sounds sure tell thank thanks thing think today try use want well yeah
    yes""".split()  # noqa: SIM905
)
"""Words that call for no hint."""

# The index's stemmer joins "paint" with "painted", but not "buy" with "bought".
_IRREGULAR = """
    become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought
    catch/caught child/children/kid choose/chose/chosen come/came draw/drew/drawn drink/drank
    drive/drove/driven eat/ate/eaten fall/fell/fallen feel/felt fight/fought find/found
    fly/flew/flown forget/forgot/forgotten freeze/froze/frozen get/got/gotten give/gave/given
    go/went/gone/going grow/grew/grown hear/heard hide/hid/hidden hold/held keep/kept
    know/knew/known lead/led learn/learnt leave/left lose/lost make/made man/men mean/meant meet/met
    pay/paid person/people ride/rode/ridden run/ran say/said see/saw/seen sell/sold send/sent
    shoot/shot show/shown sing/sang/sung sit/sat sleep/slept speak/spoke/spoken spend/spent
    stand/stood steal/stole/stolen swim/swam take/took/taken teach/taught tell/told think/thought
    throw/threw/thrown understand/understood wake/woke wear/wore/worn win/won woman/women
    write/wrote/written father/dad mother/mom/mum grandmother/grandma grandfather/grandpa
    photo/picture/pic gray/grey
"""
_FORMS = {word: forms.split("/") for forms in _IRREGULAR.split() for word in forms.split("/")}
_BRITISH = [
    (lazy_pattern(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\w{3})our(?=s?$|ed$|ing$|ite|ful|hood)", "or"),
        (r"(?<=\w{3})or(?=s?$|ed$|ing$|ite|ful|hood)", "our"),
        (r"(?<=\w{3}[iy])s(?=e[sdr]?$|ing$|ation)", "z"),
        (r"(?<=\w{3}[iy])z(?=e[sdr]?$|ing$|ation)", "s"),
    )
]

MONTHS = (
    "january february march april may june july august september october november december".split()  # noqa: SIM905
)
ASKS_WHEN = lazy_pattern(
    r"^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date|time)\b"
)
ASKING = lazy_pattern(
    r"\b(?:(?:what|which) (?:year|month|week|day|date|time)|how (?:long|often))"
    r" (?=is|was|are|were|d[oi]|ha[sv]|will)",
    re.IGNORECASE,
)
"""Words that ask, and that the answer will not repeat."""
TELLS_WHEN = lazy_pattern(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:last|next) \w+|(?:19|20)\d\d"
    r"|(?:week|weekend|month|year)s?|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    rf"|{'|'.join(month for month in MONTHS if month != 'may')})\b"
)
OF_ONESELF = lazy_pattern(r"\b(?:i|my|me|we|our)\b")
OF_THE_OTHER = lazy_pattern(r"\byour?\b")


def forms(word: str) -> list[str]:
    """Return a word with its irregular forms, and its British or American spelling."""
    spellings = (pattern.sub(replacement, word) for pattern, replacement in _BRITISH)
    return list(dict.fromkeys([word, *_FORMS.get(word, ()), *spellings]))
