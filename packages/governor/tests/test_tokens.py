import base64
import hashlib
import json

import pytest

from magic_hermes_governor.tokens import chars_within, text_tokens


def noise(number):
    return hashlib.sha256(str(number).encode()).digest()


def lines(line):
    return "\n".join(line(n, int.from_bytes(noise(n)[:4], "big")) for n in range(400))


TEXTS = {
    "english": "We could go to the lake on Saturday if the weather holds. My sister said that she"
    " would bring the dog, so remind me to call the rental place about a bigger car. ",
    "russian": "Вчера вечером мы долго гуляли по старому городу и разговаривали о книгах. Напомни"
    " мне, пожалуйста, завтра позвонить маме и купить билеты на поезд. ",
    "japanese": "昨日の夜、古い町を長い間歩いて、本について話しました。明日、母に電話します。",
    "amharic": "ትናንት ማታ በከተማው ውስጥ ለረጅም ጊዜ ተጓዝን። ነገ እናቴን እንድደውል አስታውሰኝ።",
    "code": 'def total(rows):\n    """Sum the prices."""\n    return sum(r.price for r in rows)\n',
    "log": lines(lambda n, r: f"2026-03-04T10:{n % 60:02}:07Z INFO req={r:x} took={r % 900}ms"),
    "csv": lines(lambda n, r: f"{n},{r / 1e7:.3f},{r % 97},2024-01-{n % 28 + 1:02},true"),
    "hashes": lines(lambda n, r: noise(n).hex()),
    "base64": base64.b64encode(b"".join(map(noise, range(2000)))).decode(),
    "json": json.dumps([{"id": n, "name": "widget", "in_stock": True} for n in range(300)]),
}
O200K = {
    "english": 37,
    "russian": 41,
    "japanese": 26,
    "amharic": 98,
    "code": 20,
    "log": 10209,
    "csv": 6399,
    "hashes": 15027,
    "base64": 58429,
    "json": 5401,
}


@pytest.mark.parametrize("kind", TEXTS)
def test_the_estimate_is_within_a_quarter_of_o200k(kind):
    assert text_tokens(TEXTS[kind]) == pytest.approx(O200K[kind], rel=0.25)


def test_a_long_text_is_judged_by_all_its_parts():
    mixed = TEXTS["english"] * 2000 + TEXTS["hashes"] * 10
    real = O200K["english"] * 2000 + O200K["hashes"] * 10
    assert text_tokens(mixed) == pytest.approx(real, rel=0.15)


@pytest.mark.parametrize("unit", [" ", "\n", "\0", "-", "7", "\ud83d", "é"])
def test_no_text_is_free(unit):
    assert text_tokens(unit * 100_000) > 1_000


def test_nothing_costs_nothing():
    assert (text_tokens(""), chars_within("", 10)) == (0, 0)
