"""Characters that a reader cannot tell apart, or cannot see."""

import re
from unicodedata import normalize

# Control characters but white space, and what Unicode ignores by default: soft hyphens, joiners, fillers and the like.
_INVISIBLE = (
    "\x00-\x08\x0e-\x1f\x7f-\x9f\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff"
)
_LOOKALIKES = {
    "'": "‘’‚‛ʼ′",
    '"': "“”„‟",
    "-": "‐‑‒–−",
    " ": "\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u2800\u3000",
}
_PLAIN = {ord(odd): plain for plain, odds in _LOOKALIKES.items() for odd in odds}
_ANY_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_ODD = re.compile(f"[{_INVISIBLE}{''.join(_LOOKALIKES.values())}]")
_LONGEST_EXPLAINED = 500


def composed(text: str) -> str:
    return normalize("NFC", text)


def visible(text: str) -> str:
    return _ANY_INVISIBLE.sub("", text)


def plain(text: str) -> str:
    """Without invisible characters, and with ASCII's quotes, hyphen and space."""
    return visible(text) if text.isascii() else visible(text).translate(_PLAIN)


def folded(text: str) -> str:
    """Without the differences of case, width and typography that a reader would not notice."""
    if text.isascii():
        return visible(text).lower()
    return plain(normalize("NFKC", normalize("NFKC", visible(text)).casefold().replace("i\u0307", "i")))


def spelled_out(text: str) -> str:
    """With each invisible or lookalike character as its code, such as <U+200B>."""
    return _ODD.sub(lambda odd: f"<U+{ord(odd[0]):04X}>", text)


def near_match(text: str, sought: str) -> str | None:
    """The part of `text` that looks like `sought`, apart from such characters and Markdown's emphasis."""
    if len(sought) > _LONGEST_EXPLAINED or plain(sought).strip() == "":
        return None
    if re.sub("[*`]", "", plain(sought)) not in re.sub("[*`]", "", plain(text)):
        return None
    letters = (f"[{re.escape(letter)}{_LOOKALIKES.get(letter, '')}]" for letter in plain(sought))
    between = f"[{_INVISIBLE}*`]{{0,8}}+"
    found = re.search(f"[{_INVISIBLE}]?{between.join(letters)}[{_INVISIBLE}]?", text)
    return found[0] if found else None


def first_odd_passage(text: str) -> str:
    odd = _ODD.search(text)
    return text[max(0, odd.start() - 10) : odd.end() + 10] if odd else ""
