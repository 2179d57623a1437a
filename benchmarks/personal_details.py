"""How many names `driftd cases import` replaces, and how many texts without personal details it alters.

    python benchmarks/personal_details.py NAMES [TEXTS...]

NAMES has a full name on each line, as CPython's Misc/ACKS does; the sentences that they go into are model-written.
Each of TEXTS is a folder. It has a .txt file for each language, with a passage that names nobody on each line, or
gettext catalogues. A catalogue also credits its translators, whose names are put into its messages.

personal_details.tsv has model-written chat messages, with names in square brackets. Many of the others have a word
that is also a name. Never train or tune on them.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import regex
from scipy.stats import binom

from driftd.tools.cases.logs.conversations import Conversation
from driftd.tools.privacy.scrubbing import Scrubber

TRIALS = 500
TEXTS_PER_LANGUAGE = 200
NAMES_PER_LANGUAGE = 20
SENTENCES = {
    "introduced": (
        "Hello, my name is {} and the tent I bought leaks.",
        "Hi, I'm {}. Can I change the address?",
        "Good morning, this is {} again about the refund",
        "The zip broke after a week.\nKind regards,\n{}",
        "I spoke with {} last week and nothing happened.",
        "My sister {} never got the parcel.",
    ),
    "unannounced": (
        "Could you send the invoice to {} instead?",
        "{} told me that returns are free.",
        "The label says {} but that is not me.",
        "Why was the account of {} closed",
        "I was promised a discount by {}, where is it?",
        "Please add {} as a second user.",
    ),
}
FORMS: dict[str, Callable[[str], str]] = {"full name": str, "first name": lambda name: name.split()[0]}


def scrubbed(text: str) -> str:
    return Scrubber().scrub_all([Conversation([text])])[0].turns[0]


def count_altered(texts: Sequence[str]) -> int:
    """As one log, so that a word mistaken for a name in one text can spread to the others."""
    results = Scrubber().scrub_all([Conversation([text]) for text in texts])
    return sum(result.turns[0] != text for result, text in zip(results, texts, strict=True))


def words(text: str) -> list[str]:
    return regex.findall(r"[\p{L}\d]{2,}", text)


def share_removed(people: list[str], sentences: Sequence[str], *, lower: bool) -> float:
    """A name counts only if no word of it is left."""
    removed = 0
    for number, name in enumerate(people):
        sentence = sentences[number % len(sentences)]
        text = sentence.format(name)
        left = words(scrubbed(text.lower() if lower else text).lower())
        removed += (set(words(name.lower())) - set(words(sentence.lower()))).isdisjoint(left)
    return removed / len(people)


def report_messages() -> None:
    lines = Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8").splitlines()
    for label, case in (("as written", str), ("in lower case", str.lower)):
        results = {kind: defaultdict[str, list[bool]](list) for kind in ("altered", "with a name left")}
        for language, message in (line.split("\t") for line in lines):
            text = case(regex.sub(r"[\[\]]", "", message))
            result = scrubbed(text)
            if name := regex.search(r"\[(.+)\]", case(message)):
                left = (part in (words(result) if part.isascii() else result) for part in name[1].split())
                results["with a name left"][language].append(any(left))
            else:
                results["altered"][language].append(result != text)
        for kind, by_language in results.items():
            every = [wrong for found in by_language.values() for wrong in found]
            some = (f"{language} {sum(found)}/{len(found)}" for language, found in by_language.items() if any(found))
            print(f"\nchat messages {label}: {sum(every)} of {len(every)} {kind}: {', '.join(some)}")


def read_languages(folder: Path) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """The texts and the translators, by language."""
    texts, people = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for path in folder.glob("*.txt"):
        texts[path.stem].update(path.read_text(encoding="utf-8").splitlines())
    for path in folder.rglob("*.po"):
        language, source = path.parts[-3], path.read_text(encoding="utf-8").replace('"\n"', "")
        # Sentences only, without markup, placeholders or sample addresses.
        texts[language].update(regex.findall(r'(?m)^msgstr "([^%{}<>@\\\n]{25,})"$', source))
        people[language].update(regex.findall(r"(?m)^# (\p{Lu}\p{Ll}+ \p{Lu}\p{Ll}+)(?: <|, 20)", source))
    return {language: found for language, found in texts.items() if len(found) >= 30}, people


def without_regions(by_locale: dict[str, set[str]]) -> dict[str, set[str]]:
    merged = defaultdict[str, set[str]](set)
    for locale, values in by_locale.items():
        merged[regex.sub(r"[_-](?:[A-Z]{2}|\d+)\b", "", locale)] |= values
    return merged


def report_languages(folder: Path) -> None:
    rng = random.Random(1)
    texts, translators = map(without_regions, read_languages(folder))
    counts, in_lower_case, people, sentences = {}, 0, [], []
    for language in sorted(texts):
        sample = rng.sample(sorted(texts[language]), min(len(texts[language]), TEXTS_PER_LANGUAGE))
        counts[language] = (count_altered(sample), len(sample))
        in_lower_case += count_altered([text.lower() for text in sample])
        for name, text in zip(sorted(translators[language])[:NAMES_PER_LANGUAGE], sample, strict=False):
            parts = text.split()
            parts.insert(rng.randrange(len(parts) + 1), "{}")
            people.append(name)
            sentences.append(" ".join(parts))
    altered, total = map(sum, zip(*counts.values(), strict=True))
    over = [f"{language} {some}/{of}" for language, (some, of) in counts.items() if some > of / 100]
    print(f"\n{folder}: {altered:,} of {total:,} texts altered ({altered / total:.2%}), in {len(counts)} languages")
    print(f"  all in lower case: {in_lower_case / total:.2%}")
    print(f"  more than 1% in {len(over)}: {', '.join(over)}")
    surely = [language for language, (some, of) in counts.items() if binom.sf(some - 1, of, 0.01) < 0.05]
    print(f"  beyond sampling error (one-sided, 5%) in {len(surely)}: {', '.join(surely)}")
    for form, shorten in FORMS.items() if people else ():
        shares = (share_removed(list(map(shorten, people)), sentences, lower=lower) for lower in (False, True))
        print("  {} removed, of {}: {:.0%} as written, {:.0%} in lower case".format(form, len(people), *shares))


def main(names: str, *folders: str) -> None:
    lines = Path(names).read_text(encoding="utf-8").splitlines()
    full_names = [line for line in lines if regex.fullmatch(r"\p{Lu}\p{Ll}+(?: [\p{L}'.-]+){1,3}", line)]
    people = random.Random(1).sample(full_names, TRIALS)
    print("| names removed | as written | all in lower case |\n|---|---|---|")
    for setting, sentences in SENTENCES.items():
        for form, shorten in FORMS.items():
            shares = (share_removed(list(map(shorten, people)), sentences, lower=lower) for lower in (False, True))
            print(f"| {form}, {setting} | {' | '.join(f'{share:.0%}' for share in shares)} |")
    report_messages()
    for folder in folders:
        report_languages(Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
