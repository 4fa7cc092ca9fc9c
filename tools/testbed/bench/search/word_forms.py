"""Whether each form of a word finds the other, in one journal that mixes all the languages."""

from __future__ import annotations

from contextlib import closing

from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.search.search import search

from .data import imported

# A sentence with a gap, and two forms that may fill it. The pairs are model-labelled.
PAIRS = [
    ("Мы говорили про {} утром", "собака", "собаками"),
    ("Напиши мне о {}", "сервер", "серверах"),
    ("Смотри: {}", "канал", "каналом"),
    ("Он купил {}", "замок", "замка"),
    ("Мы едем: {}", "Москва", "Москве"),
    ("Во дворе {}", "ёлка", "елка"),
    ("Там спит {}", "ребёнок", "ребенком"),
    ("Mieszkam w {}", "Warszawa", "Warszawie"),
    ("To jest {}", "książka", "książce"),
    ("Mam {} w domu", "kot", "kotów"),
    ("Kupiłem {}", "samochód", "samochodem"),
    ("Pisz o {}", "faktura", "fakturami"),
    ("Jadę do {}", "Łódź", "Lodz"),
    ("Sie wohnt in der {}", "Straße", "STRASSE"),
    ("Dort stehen die {}", "Haus", "Häuser"),
    ("Morgen ist der {}", "Zahnarzttermin", "Termin"),
    ("Prüfe bitte die {}", "Datenbanksicherung", "Datenbank"),
    ("Wo ist die {}", "Kraftfahrzeugversicherung", "Fahrzeug"),
    ("Schließ die {}", "Kellertür", "Tür"),
    ("قرأت {} أمس", "كتاب", "الكتاب"),
    ("ذهبت إلى {}", "مدرسة", "بالمدرسة"),
    ("جاء {}", "أَحْمَد", "احمد"),
    ("אני גר {}", "ירושלים", "בירושלים"),
    ("ראיתי את {}", "בית", "והבית"),
    ("Θέλω έναν {}", "καφές", "ΚΑΦΕΣ"),
    ("Μένω στην {}", "Αθήνα", "αθηνα"),
    ("Είδα τον {}", "άνθρωπος", "ανθρώπου"),
    ("Me gustan las {}", "canción", "canciones"),
    ("Voici les {}", "cheval", "chevaux"),
    ("I changed the {}", "colours", "color"),
]


def failures() -> list[str]:
    failed = []
    for written in (0, 1):
        said = [{"role": "user", "content": text.format(forms[written])} for text, *forms in PAIRS]
        with closing(Journal.in_memory()) as journal:
            messages = imported(journal, said, None)
            for ordinal, (_, *forms) in enumerate(PAIRS, 1):
                hits = search(messages, forms[1 - written], limit=1)
                if [hit.ordinal for hit in hits] != [ordinal]:
                    failed.append(f"{forms[1 - written]} does not find {forms[written]}")
    return failed


def report() -> str:
    failed, total = failures(), 2 * len(PAIRS)
    return "\n".join([f"Word forms: {total - len(failed)} of {total} come first", *failed])
