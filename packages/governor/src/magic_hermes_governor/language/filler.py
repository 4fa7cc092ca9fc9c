"""The words that carry no subject, in some languages other than English."""

from __future__ import annotations

from collections.abc import Collection

_LANGUAGES = [
    frozenset(words.split())
    for words in (
        """der die das den dem des ein eine einen einem einer und oder ist sind war waren hat haben
        habe hatte ich du wir er sie es mein meine meinen meinem meiner unser unsere unseren mir
        mich uns wann was wer wie wo warum welche welcher welchen welchem welches auf aus bei beim
        mit nach von vom zu zum zur für im am über noch nochmal auch dass wird werden bitte""",
        """el la los las un una de del al y o es son era fue está están hay que qué cuál cuándo
        dónde cómo quién cuánto por para con en mi mis tu su nuestro nuestra se lo le me tengo""",
        """le la les un une des du de d l et ou est sont était ai avons a que qu quoi quel quelle
        quand où comment qui pourquoi pour avec dans sur au aux en mon ma mes notre je j nous ce""",
        """o a os as um uma de do da dos das e ou é são foi que qual quando onde como quem por para
        com em no na meu minha nosso nossa eu""",
        """il lo la i gli le un una di del della dal e è sono era che cosa quale qual quando dove
        come chi perché per con nel su mio mia nostro ho abbiamo""",
        """i w z na do o od po że się jest są był była co kto kiedy gdzie jak jaki jaka jakie który
        która którym czy mój moja moje mam nasz nasza to dla u""",
        """и в во на с со к у о об по из за от для что кто когда где как какой какая какое какие
        каком почему это был была было есть я мы ты мой моя моё мое мои меня мне нас наш наша ли""",
    )
]


def foreign_filler(typed: Collection[str], is_sentence: bool) -> frozenset[str]:
    """Return the filler words of the language that the typed words most likely are.

    One such word alone may be English, as "die" and "pour" are.
    """
    likeliest = max(_LANGUAGES, key=lambda filler: len(filler.intersection(typed)))
    return (
        likeliest if len(likeliest.intersection(typed)) > (0 if is_sentence else 1) else frozenset()
    )
