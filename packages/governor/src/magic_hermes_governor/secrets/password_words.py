"""The words around a password, in lower case. A noun is cut to the part that every case shares."""

from __future__ import annotations


def _words(text: str) -> frozenset[str]:
    return frozenset(word.replace("~", " ") for word in text.split())


PASSWORD = _words(
    """
    password passwd passphrase passcode pass~phrase pin~code pincode pin~number door~code
    access~code gate~code alarm~code unlock~code recovery~code wifi~key wi-fi~key wifi~pass
    passwort passwört kennwort kennwört zugangscode geheimzahl wlan-schlüssel pin-code wachtwoord
    contraseña contrasena contrasenya clave senha palavra-passe mot~de~passe mots~de~passe code~pin
    parola~d'ordine parola~chiave parola parolă lösenord adgangskode kodeord passord lykilorð
    salasana parool hasło hasła haslo heslo hesla geslo lozink jelszó jelszav slaptažod şifre sifre
    fjalëkalim pasahitz nenosiri nywila kata~sandi kata~laluan mật~khẩu mat~khau
    парол пин-код пінкод пін-код лозинк κωδικό κωδικο συνθηματικ პაროლ գաղտնաբառ סיסמ
    كلمة~المرور كلمة~مرور كلمة~السر كلمة~سر رمز~عبور گذرواژه پسورد پاس~ورڈ
    पासवर्ड পাসওয়ার্ড கடவுச்சொல் పాస్‌వర్డ్ รหัสผ่าน
    密码 密碼 口令 パスワード 暗証番号 パスフレーズ 비밀번호 패스워드 비번 암호
    """
)
KEY = _words(
    """
    token secret api~key api-key access~key license~key licence~key schlüssel clé chiave chave
    sleutel nyckel klucz anahtar токен ключ 密钥 密鑰 秘钥 金鑰 令牌 トークン キー 토큰
    """
)
"""These have other meanings, so only a long and random value counts."""

COPULAS = _words(
    """
    is are was it's that's be ist lautet war heißt es era será é è est c'est sera är er on je jest
    to este adalah là ni είναι это будет є هي هو است היא הוא
    """
)
FINNIC = _words("sala paro")
"""How the Finnish and Estonian nouns begin."""
FILLERS = _words("now still just simply jetzt nun ahora agora ora maintenant désormais теперь")
CHANGED_TO = _words("auf zu a para en na на")
"""They lead to the value only if nothing follows it."""

OWNERS = _words(
    """
    for of on to at in from with für zum zur des der vom von de del da do du di della per pour para
    voor van för til till do dla od для от к на до
    """
)
"""They lead to the thing that the password opens."""
NAMERS = OWNERS | _words(
    """
    the a an my our your their user account host server database using via by under into as and or
    den dem die das im el la los le les il con avec mit в с
    """
)
"""What follows one of these is a name."""
GRAMMAR = NAMERS | _words(
    """
    not no too very so what this that it you i we also always never only same being been kept set
    nicht kein zu sehr ein eine muy un una pas trop très une non não niet не
    """
)
HAN_GRAMMAR = frozenset("的了吗嗎呢吧不没沒未无無在什啥哪多请請必错錯误誤空确確期默码碼")
"""With one of these, a Chinese clause says something about the password."""
PREDICATES = _words(
    """
    wrong right correct incorrect invalid valid weak strong short long empty blank secret private
    safe secure insecure unknown optional mandatory necessary fine okay good different simple easy
    hard complex case-sensitive sensitive here there below above null none true false gone lost
    reset hidden shown sent known forgotten stolen public plain plaintext ready temporary again
    random unique available unavailable visible unset read-only important what present identical
    enough mismatch failure error timeout missing falsch richtig korrekt ungültig gültig leer
    geheim sicher unsicher schwach stark abgelaufen erforderlich unbekannt geändert incorrecta
    correcta inválida válida débil segura secreta obligatoria larga corta errada incorreta correta
    fraca invalide faible obligatoire vide expiré errata sbagliata corretta scaduta onjuist fout
    verlopen неверный неправильный обязателен устарел изменён слабый надёжный секрет
    """
)
