"""Texts to train on, with each person's name in square brackets.

messages.tsv is model-written. Its slots take a {P}erson, a {F}irst name, a {S}urname, an {I}nflected name,
a {L}ocation, a {B}rand, an ordinary {W}ord or a {C}apitalised one.
"""

import unicodedata
from functools import cache

import regex

from driftd.tools.privacy import cues
from driftd.tools.privacy.lexicon import plain
from scripts.name_model import sources

FILLINGS, REPEATS = 50, 12  # of a message with slots, and of one without
CATALOGUE_MESSAGES = 450  # for each language
LINES_OF_CODE = 4_000
ENDINGS = {
    "ru": "а у ом ем ой е ы я", "uk": "а у ом ою і", "pl": "a owi em ą y ę", "cs": "a ovi em ou y u",
    "sk": "a ovi om ou", "hr": "a u om e", "fi": "n lle lta lla", "et": "le ga lt", "hu": "val vel nak nek t",
    "sq": "it ës i in",
}  # fmt: skip
PARTICLES = {"es": ("de", "de la", "del"), "pt": ("da", "de", "dos"), "nl": ("de", "van", "van der"), "de": ("von",)}
NAMES_OF = {"nb": "no", "nn": "no", "sr": "hr", "bs": "hr", "ca": "es", "tl": "es", "hi-Latn": "en_IN", "ms": "id"}


@cache
def _names(locale):
    """First names, the popular ones several times over, and surnames."""
    first, last = (
        [name for key, names in lists.items() if key.startswith(locale) for name in names if cues.WORD.match(name)]
        for lists in sources.people()
    )
    return [name for name in first for _ in range(1 + sources.registers().get(plain(name), 0) // 8)], last


class Examples:
    def __init__(self, rng):
        self.rng = rng
        self.texts, self.translators = sources.catalogues()
        self.anyone = [name for names in self.translators.values() for name in names]
        locales = (locale for locale in sources.people()[0] if all(_names(locale)))
        self.latin = [locale for locale in locales if all(plain(names[0]).isascii() for names in _names(locale))]
        self.rare = [name for name, number in sources.registers().items() if 1 < number < 12]
        self.common = [name for name, number in sources.registers().items() if number >= 15]
        self.popular = [name for name, number in sources.registers().items() if number >= 27]
        # An obscure town or brand that shares a first name would teach the network to leave the name in.
        cities = (
            name
            for name, size in sources.places().items()
            if size > sources.CITY / 2 or not sources.is_first_name(name)
        )
        self.places = [name for name in cities for _ in range(min(sources.places()[name] // 60_000, 10))]
        self.brands = [name for name in sources.brands() if not sources.is_first_name(name)] + sources.things() * 5

    def __iter__(self):
        rng = self.rng
        for line in (sources.HERE / "messages.tsv").read_text(encoding="utf-8").splitlines():
            language, message = line.replace("\\n", "\n").split("\t")
            for _ in range((FILLINGS if "{" in message else REPEATS) * (4 if language == "en" else 1)):
                yield self.varied(self.filled(message, language))
        yield from rng.sample(sources.code(), LINES_OF_CODE)
        for language, texts in self.texts.items():
            usable = [text for text in texts if len(text) < 200 and not regex.search(r"[\[\]]", text)]
            # Few messages have a word that is also a name, and they teach the most.
            alike = [text for text in usable if any(map(sources.is_first_name, cues.WORD.findall(text)))]
            yield from map(self.varied, rng.sample(alike, min(len(alike), CATALOGUE_MESSAGES // 4)))
            for text in rng.sample(usable, min(len(usable), CATALOGUE_MESSAGES)):
                words, draw = text.split(), rng.random()
                if language in sources.ordinary_words():  # catalogues have few different words
                    words.insert(rng.randrange(1, len(words) + 1), self.filling("W", language))
                at = rng.randrange(len(words) + 1)
                if draw < 0.3:
                    words.insert(at, self.filled(f"{{{rng.choice('PPPPPPIBBL')}}}", language))
                elif draw < 0.5:  # as in the name of an organisation or a product
                    words[at : at + 2] = (
                        word if sources.is_first_name(word) else word.capitalize() for word in words[at : at + 2]
                    )
                yield self.varied(" ".join(words))

    def filled(self, message, language):
        return regex.sub(r"\{(.)\}", lambda slot: self.filling(slot[1], language), message)

    def filling(self, slot, language):
        rng = self.rng
        if slot == "B":
            return rng.choice(self.brands)
        if slot == "L":
            place = rng.choice((rng.random() < 0.5 and sources.local_places()[language[:2]]) or self.places)
            return rng.choice(self.places) if sources.is_first_name(place) else place
        if slot == "C":
            word = self.filling("W", language)
            return word if sources.is_first_name(word) else word.capitalize()
        if slot == "W":
            words = sources.ordinary_words().get(language) or sources.ordinary_words()["en"]
            return words[int(len(words) * rng.random() ** 2)]
        first, last = self.person(language)
        surname_first = language in ("hu", "vi") or (language in ("ru", "uk") and rng.random() < 0.3)
        full = [last, first] if surname_first else [first, last]
        parts = [last] if slot == "S" else [first] if slot == "F" or rng.random() < 0.45 else full
        if slot == "I" and language in ENDINGS:
            parts = [regex.sub("[aаяйь]$", "", part) + rng.choice(ENDINGS[language].split()) for part in parts]
        name = f"[{rng.choices(' _.', (48, 1, 1))[0].join(parts)}]"
        return name.upper() if len(parts) > 1 and rng.random() < 0.06 else name

    def person(self, language):
        rng, draw = self.rng, self.rng.random()
        if draw < 0.12:
            return rng.choice(self.translators.get(language) or self.anyone).split()
        if draw < (0.45 if language == "en" else 0.3):
            first = rng.choice(rng.choice((self.rare, self.common, self.popular)))
            return first.title(), sources.census()[int(len(sources.census()) * rng.random() ** 3)].title()
        locale = NAMES_OF.get(language, language[:2])
        own = all(_names(locale)) and cues.WORD.match(_names(locale)[0][0])
        if not own or draw < (0.7 if language == "en" else 0.4):
            locale = rng.choice(self.latin)
        first, last = map(rng.choice, _names(locale))
        if rng.random() < (0.8 if locale == "vi" else 0.08):
            last = f"{rng.choice(rng.choice(_names(locale)))} {last}"
        if locale in PARTICLES and rng.random() < 0.15:
            last = f"{rng.choice(PARTICLES[locale])} {last}"
        return first, last

    def varied(self, text):
        """As people type."""
        rng, draw = self.rng, self.rng.random()
        if rng.random() < 0.15:
            bare = regex.sub(r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFD", text))
            text = unicodedata.normalize("NFC", bare)
        if rng.random() < 0.15:
            text = regex.sub(r"(?<!\[[^\]]*)\b\p{Ll}{4,}\b", lambda word: self.mistyped(word[0]), text)
        if rng.random() < 0.2:
            text = regex.sub("[,.?!¿']", "", text)
        cases = ((0.3, str.lower), (0.36, str.capitalize), (0.38, str.upper), (0.39, str.title), (1, str))
        return next(case for share, case in cases if draw < share)(text)

    def mistyped(self, word):
        at = self.rng.randrange(1, len(word) - 1)
        letter, following = word[at : at + 2]
        slips = (following, letter * 2 + following, following + letter, self.rng.choice(word) + following)
        return word[:at] + self.rng.choice(slips) + word[at + 2 :] if self.rng.random() < 0.3 else word
