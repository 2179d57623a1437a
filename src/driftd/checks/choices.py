"""Which of several choices an answer settles on."""

import re
from collections.abc import Sequence
from itertools import pairwise

from driftd.checks.characters import folded, plain
from driftd.checks.markup import rendered

_CONTEXT = 80  # characters on each side of a choice
_FILLER = r"(?:\W|\b(?:option|choice|letter|actually|clearly|definitely|therefore|indeed|probably|likely|still)\b)*+"
_IS = r"(?:is|'s|be|was|becomes|remains|ist|es|est|é|è)"
_ANSWER = (
    r"answer|antwort|respuesta|réponse|resposta|risposta|ответ|verdict|label|conclusion|classification|correction|edit"
)
_STATES = re.compile(
    rf"(?:\b(?:{_ANSWER}|(?:correct|right|best|final|my) (?:option|choice|one))\b"
    rf"(?:[\w ]{{0,40}}?(?:(?<![a-z]){_IS}|'s)\b|[\"' ]*+[:=\n-]| to\b)"
    r"|\b(?:i|we)(?:'ll|'d| will| would)? (?:choose|pick|select|say|go with|lean towards?|meant?)\b"
    r"|\bmake (?:that|it)\b|(?:\A|[.,;] |so )(?:choose|pick|select)\b|(?:\A|answer\W{1,4})\w ?(?:→|->)"
    rf"|\b(?:actually|wait|sorry|no|so|thus|therefore|hence|thought|reflection|rather)\W++it ?(?:\w+ )?{_IS}\b"
    rf"|答案[是为為]?|答えは|正解は|정답은|[选選]择?){_FILLER}\Z"
)
_CONCLUDES = re.compile(rf"\b(?:no|but|rather|so|thus|therefore|final(?:ly)?|it {_IS}|it's){_FILLER}\Z")
_RETRACTS = re.compile(
    r"\b(?:actually|wait|sorry|oops|second thought|reflection|reconsider|rethink|scratch that|i was wrong|my mistake"
    r"|chang(?:e|ing) (?:it|my|that)|that(?:'s| is) (?:wrong|incorrect|not (?:right|correct))|closer look)"
)
_ANNOUNCED = re.compile(r"\\boxed|<answer>")
_AFFIRMED = re.compile(
    r"\W{0,3}(?:is|seems|must be|fits) (?:\w+ly )?(?:the |my )?(?:correct|right|best|better|answer)\b(?! (?:if|only))"
    r"|[:) -]++(?:[✓✔✅]|correct(?=[.\n]|\Z))"
)
_DENIES = re.compile(
    rf"(?:\bnot(?: be)?|n't(?: be)?|\b(?:than|instead of|eliminates?|rules? out|neither|nor))(?![.!?,]){_FILLER}\Z"
    r"|\b(?:if|whether|unless) [\w ]{0,30}[\"'(\[]*\Z|\b(?:wrong|incorrect|your) answer[\w ]{0,12}\W*\Z"
    r"|\b(?:you|one|some|many|people|students) (?:might |may |could |would |often )?"
    r"(?:say|think|assume) [\w ]{0,30}\W*\Z"
)
_DENIED = re.compile(
    r"[\"')\] ]*+(?:(?:is|was|would be|seems) (?:\w+ly )?(?:incorrect|wrong|not the|out(?! of))|isn't|can't be)\b"
    r"|[:) -]++(?:[✗✘❌]|(?:incorrect|wrong)(?=[.\n]|\Z))"
)
_YES_OR_NO = r"[:) -]++(?:(?P<yes>yes|true)|no|false)(?=[.,;\n]|\Z)"
_ENDS_CLAUSE = re.compile(r"[\"')\]]*+(?:[ \t]*+(?:[\n.,;:!(—-]|\Z|(?:because|since|as)\b))")
_ENDS_LINE = re.compile(r"[^\w\n]*+(?:\n|\Z)")
_STARTS_LINE = re.compile(r"(?:\A|\n)[^\w\n]*+\Z")
_NEXT_WORD = re.compile(
    r" (?!(?:is|was|and|or|because|since|as|seems|fits|would"
    r"|but|instead|it|you|they|we|the|this|that|there)\b)[a-z\d]|'"
)
_HEDGE = re.compile(r"[\"')\] ]*+(?:or|and|/)[ \"'(\[]*+", re.IGNORECASE)


class Chooser:
    def __init__(self, choices: Sequence[str]) -> None:
        """Brackets around a choice, as in (B), are not part of it."""
        self.names = [self.name_of(choice) for choice in choices]
        longest_first = sorted(self.names, key=len, reverse=True)
        names = "|".join(r"[\s_-]+".join(map(re.escape, name.split())) for name in longest_first)
        # Latin letters only at the edges, since some scripts have no spaces between words.
        edge = r"[^\W\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]"
        self._mention = re.compile(rf"(?<!{edge})(?<!\w['.-])(?:{names})(?!{edge}|[.,]\d|[.-][a-z]\b)", re.IGNORECASE)
        self._verdict = re.compile(f"(?P<choice>{self._mention.pattern}){_YES_OR_NO}", re.IGNORECASE)

    @staticmethod
    def name_of(choice: str) -> str:
        return " ".join(re.split(r"[\s_]+|(?<=\w)-", folded(choice).strip(" ()[].\"'"))) or choice

    def chosen(self, answer: str) -> str | None:
        """The last choice that is stated as the answer; else one that stands alone; else the only one named."""
        text = self._with_verdicts_marked(plain(rendered(_ANNOUNCED.sub(r" answer: \g<0>", answer))))
        found = list(self._mention.finditer(text))
        hedged = {
            mention.start()
            for first, second in pairwise(found)
            if _HEDGE.fullmatch(text, first.end(), second.start()) and not _DENIED.match(text, second.end())
            for mention in (first, second)
        }
        stated: list[str] = []
        alone: list[str] = []
        named: list[str] = []
        previous_end = 0
        for mention in found:
            start, end = mention.span()
            before, after = text[max(0, start - _CONTEXT) : start].lower(), text[end : end + _CONTEXT]
            if start in hedged or _is_ordinary_word(mention[0], before, after):
                continue
            since_previous, previous_end = text[previous_end:start].lower(), end
            if _DENIES.search(before) or _DENIED.match(after.lower()):
                continue
            name = self.name_of(mention[0])
            concludes = _CONCLUDES.search(before) or _RETRACTS.search(since_previous[-_CONTEXT:])
            # A letter that starts a line and has text after it is an item in a list of the options.
            is_item = _STARTS_LINE.search(before) and not _ENDS_LINE.match(after)
            if (
                _STATES.search(before)
                or _AFFIRMED.match(after.lower())
                or (concludes and not is_item and _ENDS_CLAUSE.match(after))
            ):
                stated.append(name)
            elif _stands_alone(before, after, opens=not named and start < _CONTEXT):
                alone.append(name)
            named.append(name)
        return next(iter(stated[::-1] or alone[::-1] or (named if len(set(named)) == 1 else ())), None)

    def _with_verdicts_marked(self, text: str) -> str:
        """In "A: no. B: yes. C: no" these are verdicts. A single "B) No" is an option with its text."""
        if len({verdict["choice"] for verdict in self._verdict.finditer(text) if not verdict["yes"]}) < 2:
            return text
        return self._verdict.sub(lambda verdict: f"{verdict['choice']} {'✓' if verdict['yes'] else '✗'}", text)


def _is_ordinary_word(word: str, before: str, after: str) -> bool:
    """Such as the article in "a hard one", or "no" in "no divisors"."""
    if word in ("A", "I") and not re.search(r"(?:\A|[.!?:\n])\W*+\Z", before):
        return word == "I" and bool(_NEXT_WORD.match(after))
    if word.lower() in ("a", "i", "no") and _NEXT_WORD.match(after):
        return True
    is_small_letter = len(word) == 1 and word.islower()
    return is_small_letter and not (before.endswith("(") or _STATES.search(before) or _stands_alone(before, after))


def _stands_alone(before: str, after: str, *, opens: bool = False) -> bool:
    in_brackets = before.endswith("[") and after.startswith("]")
    ends = _ENDS_CLAUSE.match(after) if opens and "\n" not in before.strip() else _ENDS_LINE.match(after)
    return in_brackets or bool(ends and _STARTS_LINE.search(before))
